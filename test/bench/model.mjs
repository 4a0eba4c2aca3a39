// A scripted model that answers at once. With `x-pause`, it streams, and holds back all but the first event.
import { createServer } from 'node:http';

let calls = 0;
const server = createServer((request, response) => {
  request.resume().on('end', () => {
    const [name, id] = request.headers['x-call'].split(' ');
    const call = { id: `call_${++calls}`, type: 'function', function: { name, arguments: JSON.stringify({ id }) } };
    const choice = { index: 0, finish_reason: 'tool_calls', message: { role: 'assistant', tool_calls: [call] } };
    const pause = Number(request.headers['x-pause']);
    response.setHeader('content-type', pause ? 'text/event-stream' : 'application/json');
    if (!pause) return response.end(JSON.stringify({ id: `chatcmpl-${calls}`, model: 'scripted', choices: [choice] }));
    response.write('data: {"choices": []}\n\n');
    return setTimeout(() => response.end('data: [DONE]\n\n'), pause);
  });
});
server.keepAliveTimeout = 0;
server.listen(0, '127.0.0.1', () => process.send(server.address().port));
process.on('disconnect', () => process.exit());
