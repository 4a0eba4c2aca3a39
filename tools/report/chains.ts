// The report's chains: what each one replies, and its listing.

import type { ChainDetails, ChainSummary } from '../../daemon/store/reports/chains.js';
import { own } from '../../runtime/core/json.js';
import { hintOf, type Versions } from '../ledger/current.js';
import { listCertificate } from '../listing/certificate.js';
import { listProgram, replyTemplate } from '../listing/program.js';
import { paragraphs } from '../text/layout.js';
import { shortId } from '../text/names.js';
import { figure } from '../text/numbers.js';
import { type Html, html } from './html.js';

export interface ListedChain extends ChainSummary, Pick<ChainDetails, 'program' | 'rules' | 'certificates'> {}

/** The listing has them all. */
const REPLIES_SHOWN = 5;

/** Those that are served come first. */
function drawReplies({ program, rules }: ListedChain): Html | false {
  const replies = rules
    .toSorted((a, b) => Number(b.state === 'promoted') - Number(a.state === 'promoted'))
    .flatMap(({ id, state, wording }) => {
      const rule = own(program.rules, id);
      const template = rule && replyTemplate(rule);
      if (!template) return [];
      return html`<li><b class="tag ${state}">${state}</b> <code>${template}</code>
${wording !== undefined && html`<span class="quiet">Your wording: <code>${wording}</code></span>`}</li>`;
    });
  const more = replies.length - REPLIES_SHOWN;
  const rest = more > 0 && html`<li class="quiet">and ${figure(more)} more in the listing</li>`;
  return replies.length > 0 && html`<ul class="replies">${replies.slice(0, REPLIES_SHOWN)}${rest}</ul>`;
}

export function drawChain(chain: ListedChain, versions: Versions): Html {
  const { id, state, disabled, agent, version, anchor, served, steps, revision, program, rules } = chain;
  const isReplaced = versions.replaced.has(version);
  const listing = paragraphs(listProgram(program, rules, false), ...chain.certificates.map(listCertificate));
  const lines = listing.map((line) => html`<span>${line}\n</span>`);
  return html`<article id="chain-${id}"><code>${shortId(id)}</code>
${isReplaced ? html`<b class="tag shadow">not in use</b>` : html`<b class="tag ${state}">${state}</b>`}
${disabled && html`<b class="tag hot">disabled</b>`} ${agent} ${hintOf(versions, version)} at <code>${anchor}</code>
<span class="quiet">${figure(served)} of ${figure(steps)} served, revision ${revision}</span>
${!isReplaced && drawReplies(chain)}<details><summary class="quiet">Listing</summary><pre>${lines}</pre></details></article>`;
}
