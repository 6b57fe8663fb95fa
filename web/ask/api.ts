// Generated from src/ask/api.rs by `UPDATE=1 cargo test`.
import type { Anchor } from "../api";

/**
 * `POST api/ask`, answered with a stream of `AnswerEvent`. `POST api/ask/start` takes the same and
 * answers at once. `POST api/ask/stop` answers once the next question can be asked.
 */
export type Question = { question: string, 
/**
 * What to do if the session is working. Without one, the answer is `agent_busy`.
 */
busyPolicy: BusyPolicy | null, 
/**
 * What the question is about. The text is taken from its `selection`, else its `quote`.
 */
anchor: Anchor | null, 
/**
 * The id of an unanswered exchange that this one is another try at.
 */
replaces: number | null, };

export type BusyPolicy = "wait" | "interrupt";

export type AnswerEvent = { "type": "delta", text: string, } | { "type": "tool", name: string, } | { "type": "done", answer: string, quick: boolean, } | { "type": "error", code: Code | null, message: string, };

export type Code = "agent_busy" | "ask_in_flight" | "session_blocked" | "session_gone" | "session_ask_failed" | "session_taken_over";

/**
 * `GET api/ask/events`, as server-sent events. The first has every exchange.
 */
export type Update = { status: Availability, canInterrupt: boolean, 
/**
 * Every exchange, oldest first.
 */
ids: Array<number>, changed: Array<Exchange>, };

/**
 * `busy`: in a turn that is not ours. `blocked`: waiting in a tool call for a review.
 */
export type Availability = "ready" | "busy" | "blocked" | "gone";

export type Exchange = { id: number, question: string, anchor: Anchor | null, stage: ExchangeStage, quick: boolean, 
/**
 * Each tool's name once, the latest last.
 */
tools: Array<string>, answer: string, 
/**
 * `answer` as safe HTML.
 */
html: string, problem: Problem | null, };

export type ExchangeStage = "waiting" | "answering" | "stopping" | "ended";

/**
 * Why an exchange has no whole answer. With no code, it was stopped.
 */
export type Problem = { code: Code | null, message: string, };
