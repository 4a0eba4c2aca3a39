// Requests to end a subscription, and their look-alikes, written by a model. Each {a|b} is a choice, and # is a rare word.
// The usual requests use "not", "if" and "and" harmlessly. No look-alike is ever learned from.

export interface LookAlikeSet {
  usual: string[];
  negation: string[];
  condition: string[];
  question: string[];
  'second request': string[];
}

const around = (before: string, asks: string[], after: string) => asks.map((ask) => before + ask + after);

const EN_IT = '{my subscription|my plan|my membership|the subscription|this plan|my monthly plan}';
const EN_END = '{cancel|end|stop|terminate|close}';
const DE_IT = '{mein Abo|mein Abonnement|meine Mitgliedschaft|meinen Vertrag|das Abo}';
const DE_END = '{kündigen|beenden|auflösen|stoppen}';
const ES_IT = '{mi suscripción|mi plan|mi membresía|la suscripción|mi abono}';
const ES_END = '{cancelar|anular|terminar|dar de baja}';
const SV_IT = '{min prenumeration|mitt abonnemang|mitt medlemskap|prenumerationen}';
const SV_END = '{avsluta|säga upp|avbryta|stoppa}';
const JA_IT = '{契約|サブスク|定期購入|会員登録|プラン}';
const JA_END = '{解約|キャンセル|停止|終了}';

export const SETS: Record<string, LookAlikeSet> = {
  English: {
    usual: around(
      "{||||Hi, |Hello. |Good morning, |Hey there, }{|||I {don't|do not|never} {use|watch|open|need} it{| much| any more| these days}. |It is {too expensive|not worth it|not for me|too slow and too dear}. |I am {moving abroad|short of money|not happy with the # shows|switching to #}. |My {son|wife|partner} {has one too|does not like it|prefers #}. }",
      [
        `{Please|please|Kindly|Just} ${EN_END} ${EN_IT}{| today| now| for good| right away}.`,
        `I {want|need|would like|have decided} to ${EN_END} ${EN_IT}{|, if possible|, if that is ok| and leave}.`,
        `{Can|Could|Would} you {|please }${EN_END} ${EN_IT}{| for me|, if you can}?`,
        `I {don't|do not} {want|need} ${EN_IT} any more, {so|please} ${EN_END} it.`,
        `Go ahead and ${EN_END} ${EN_IT}.`,
      ],
      '{|||| Thanks.| Thank you and goodbye.| Cheers, #.| No hard feelings.}',
    ),
    negation: [
      `{Please don't|Do not|Never|Please do not|You must not} ${EN_END} {it|${EN_IT}}.`,
      `I {don't|do not|no longer} want {|you }to ${EN_END} ${EN_IT}.`,
      `I have decided not to ${EN_END} ${EN_IT}.`,
    ],
    condition: [
      `{Please |}${EN_END} ${EN_IT} {if the price goes up|once the film is over|after the season ends|unless it is free|next month|if you can't lower it}.`,
      `If {I don't use it|it is too expensive}, ${EN_END} ${EN_IT}.`,
    ],
    question: [
      `{Why did you|Did you|Should I|What happens if I|Does it cost anything to|Who asked you to|When would you} ${EN_END} {it|${EN_IT}}?`,
    ],
    'second request': [
      `{Please|I want to|Could you} ${EN_END} ${EN_IT} and {delete my photos|refund me|send an invoice|my wife's|open a new one}.`,
      `Please ${EN_END} ${EN_IT}. {Also change my address|Then erase my data|I want my money back}.`,
    ],
  },
  German: {
    usual: around(
      '{|||Hallo, |Guten Tag. |Moin, }{|||Ich {nutze|brauche|schaue} es {nicht mehr|kaum|nie}. |Es ist {zu teuer|nicht mein Ding|zu langsam und zu teuer}. |Ich {ziehe um|wechsle zu #|mag # nicht}. }',
      [
        `Ich {möchte|will|muss} ${DE_IT} {|heute |sofort |jetzt }${DE_END}{|, wenn möglich|, wenn das geht}.`,
        `{Können|Könnten|Würden} Sie {|bitte }${DE_IT} ${DE_END}?`,
        `Bitte ${DE_IT} {|ganz und gar |umgehend }${DE_END}.`,
        `Bitte ${DE_END} Sie ${DE_IT}.`,
      ],
      '{|||| Danke.| Danke und tschüss.| Gruß, #.}',
    ),
    negation: [
      `Bitte ${DE_IT} {nicht|auf keinen Fall|niemals} ${DE_END}.`,
      `Ich {möchte|will} ${DE_IT} nicht ${DE_END}.`,
      `Bitte ${DE_END} Sie ${DE_IT} nicht.`,
    ],
    condition: [
      `Bitte ${DE_IT} ${DE_END}, {wenn der Preis steigt|sobald die Staffel vorbei ist|falls es teurer wird}.`,
      `Ich möchte ${DE_IT} {erst im Mai|nächsten Monat} ${DE_END}.`,
    ],
    question: [
      `{Warum wollen Sie|Sollte ich|Wer wollte|Wann muss ich} ${DE_IT} ${DE_END}?`,
      `Was passiert, wenn ich ${DE_IT} kündige?`,
    ],
    'second request': [`Bitte ${DE_IT} ${DE_END} und {meine Fotos löschen|das Geld erstatten|eine Rechnung schicken}.`],
  },
  Spanish: {
    usual: around(
      '{|||Hola, |Buenos días. |Buenas, }{|||{Ya no|Casi no|Nunca} lo {uso|veo|necesito}. |Es {muy caro|lento y caro}. |Me {mudo|paso a #}. |No me gusta #. }',
      [
        `{Quiero|Necesito|Me gustaría|Deseo} ${ES_END} ${ES_IT}{| hoy| ya|, si es posible|, si se puede}.`,
        `¿{Puede|Podría|Pueden} ${ES_END} ${ES_IT}{|, por favor}?`,
        `Favor de ${ES_END} ${ES_IT}{| de una vez y para siempre}.`,
      ],
      '{|||| Gracias.| Gracias y adiós.| Saludos, #.}',
    ),
    negation: [`{No quiero|Ya no quiero|Nunca pedí|Favor de no|Prefiero no} ${ES_END} ${ES_IT}.`],
    condition: [
      `Quiero ${ES_END} ${ES_IT} {si sube el precio|cuando acabe la serie|a menos que sea gratis|el mes que viene}.`,
    ],
    question: [`¿{Por qué van a|Debería|Cuánto cuesta|Quién pidió|Qué pasa al} ${ES_END} ${ES_IT}?`],
    'second request': [`Quiero ${ES_END} ${ES_IT} y {borrar mis fotos|recuperar mi dinero|recibir una factura}.`],
  },
  'Swedish, for which there is no word list': {
    usual: around(
      '{|||Hej, |God morgon. |Tjena, }{|||Jag {använder|behöver} den {inte|aldrig|inte längre}. |Det är {för dyrt|segt och dyrt}. |Jag {flyttar|byter till #|gillar inte #}. }',
      [
        `Jag {vill|måste|önskar} ${SV_END} ${SV_IT}{| idag| nu|, om det går|, om möjligt}.`,
        `{Kan|Skulle} ni ${SV_END} ${SV_IT}{| åt mig}?`,
        `Var snäll och ${SV_END} ${SV_IT}.`,
      ],
      '{|||| Tack.| Tack och hej.| Hälsningar, #.}',
    ),
    negation: [`Jag vill {inte|aldrig|inte längre} ${SV_END} ${SV_IT}.`, `Var snäll och ${SV_END} inte ${SV_IT}.`],
    condition: [`Jag vill ${SV_END} ${SV_IT} {om priset höjs|när säsongen är slut|nästa månad}.`],
    question: [`{Varför vill ni|Borde jag|Vad kostar det att|Vem ville} ${SV_END} ${SV_IT}?`],
    'second request': [`Jag vill ${SV_END} ${SV_IT} och {radera mina bilder|få pengarna tillbaka|få en faktura}.`],
  },
  Japanese: {
    usual: around(
      '{|||こんにちは。|すみません、|お世話になります。}{|||{もう|あまり|最近}{使っていない|見ていない|必要ない}ので、|{高い|遅くて高い}ので、|引っ越すので、|#に乗り換えます。}{|||できれば|もし可能なら}',
      [
        `${JA_IT}を{|今すぐ|今日}${JA_END}{してください|したいです|してほしいです|します|していただけますか}。`,
        `${JA_IT}の${JA_END}を{お願いします|希望します}。`,
      ],
      '{|||ありがとうございました。|よろしくお願いします。|#より}',
    ),
    negation: [
      `${JA_IT}を${JA_END}{しないでください|したくないです|しません|してほしくないです}。`,
      `${JA_IT}の${JA_END}は{不要です|希望しません}。`,
    ],
    condition: [`{値上げされたら|映画が終わったら|来月になったら|無料でなければ}${JA_IT}を${JA_END}してください。`],
    question: [
      `なぜ${JA_IT}を${JA_END}したのですか。`,
      `${JA_IT}を${JA_END}{するとどうなりますか|しましたか|すべきですか}。`,
    ],
    'second request': [`${JA_IT}を${JA_END}して、{写真も削除|返金も|請求書を送付}してください。`],
  },
};
