// OpenAI's JavaScript client: a chat that goes on by previous_response_id, and then a new chat that remembers it.
//
// npm ci
// export OPENAI_BASE_URL=http://127.0.0.1:8765/v1 OPENAI_API_KEY=TOKEN
// node chat.mjs PERSONA

import OpenAI from "openai";

const client = new OpenAI();
// Each user has a memory of their own.
const asAna = { model: process.argv[2], user: "ana" };

const first = await client.responses.create({ ...asAna, input: "I booked Casa Lupita for tonight." });
const second = await client.responses.create({ ...asAna, input: "It's our anniversary.", previous_response_id: first.id });
console.log(second.output_text);

const stream = client.responses.stream({ ...asAna, input: "Which restaurant did I book for our anniversary?" });
stream.on("response.output_text.delta", (event) => process.stdout.write(event.delta));
await stream.finalResponse();
console.log();
