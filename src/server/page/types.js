// What the server sends, as far as the page reads it. Only the type checker loads this file.

/**
 * @typedef {object} Run
 * @property {string} name
 * @property {string} target
 * @property {string | null} dir
 * @property {string} updated_at
 * @property {string | null} state
 * @property {string | null} stop_reason
 * @property {string | null} message
 * @property {number} round_number
 * @property {number} open_items
 * @property {number} total_tokens
 * @property {number | null} cost_usd
 * @property {string | null} resume_at
 * @property {boolean} running
 * @property {boolean} needs_you
 * @property {Flow | null} flow
 */

/**
 * @typedef {Run & Particulars} Detail
 * @typedef {object} Particulars
 * @property {Result | null} result
 * @property {Record<string, Excerpt | undefined>} code
 * @property {Line[]} output
 * @property {number} output_end
 * @property {string[]} decisions
 */

/**
 * @typedef {object} Result
 * @property {Item[]} blocking_items
 * @property {Item[]} follow_ups
 * @property {Item[]} resolved_items
 * @property {Item[]} dismissed_items
 * @property {Round[]} rounds
 * @property {Check | null} tests
 * @property {{state: string, checks: string[]} | null} ci
 * @property {{per_agent: Record<string, Usage>}} usage
 * @property {string | null} question
 * @property {{url: string, problem: string}[]} damage
 * @property {string[]} notes
 * @property {string[]} unreviewed_files
 * @property {string | null} next_command
 * @property {string | null} merge_command
 * @property {string | null} log_dir
 * @property {string | null} [plan_file]
 * @property {{path: string, added: number, removed: number}[]} [changed_files]
 */

/**
 * @typedef {object} Item
 * @property {string} item_id
 * @property {string} severity
 * @property {string} title
 * @property {string} text
 * @property {string | null} file
 * @property {number | null} line
 * @property {string | null} quote
 * @property {number} round
 * @property {string} reviewer
 * @property {string | null} reason
 * @property {{stance: string, note: string} | null} coder_answer
 * @property {{reviewer: string, note: string}[]} upheld_by
 * @property {string[]} awaiting
 * @property {Check | null} repro
 * @property {string} [url]
 * @property {boolean} [needs_proof]
 * @property {Report[]} [findings]
 */

/** @typedef {{finding_id: string, reviewer: string, severity: string, title: string, text: string}} Report */

/**
 * @typedef {object} Round
 * @property {number} round_number
 * @property {string} head_sha
 * @property {{coder: string, summary: string} | null} fix
 * @property {Review[]} reviews
 * @property {boolean | null} tests_passed
 * @property {{agent: string, cause: string, message: string}[]} failures
 * @property {string[]} decisions
 */

/**
 * @typedef {object} Review
 * @property {string} reviewer
 * @property {string} state
 * @property {string} summary
 * @property {string[]} raised
 * @property {string[]} resolved
 * @property {string[]} upheld
 */

/**
 * @typedef {{command: string, passed: boolean, status: string, output_tail: string, error: string | null}} Check
 * @typedef {{total_tokens: number, estimated: boolean, cost_usd: number | null}} Usage
 * @typedef {{file: string, first_line: number, lines: string[], from: number, to: number}} Excerpt
 * @typedef {{at: string, who: string, kind: string, text: string}} Line
 * @typedef {{engine: string, model: string | null, effort: string | null}} Role
 * @typedef {{implementer: Role, reviewer: Role}} Roles
 * @typedef {Roles & {name: string}} Preset
 * @typedef {{paneId: string, windowName: string}} Pane
 */

/**
 * @typedef {object} Flow
 * @property {string} id
 * @property {string} run
 * @property {string} implementerPath
 * @property {string | null} src
 * @property {Roles} roles
 * @property {string} baseRef
 * @property {string} mode
 * @property {string} reviewerMode
 * @property {number} roundLimit
 * @property {string} state
 * @property {string | null} stateDetail
 * @property {string | null} stopReason
 * @property {string | null} resumeAt
 * @property {string} kickoff
 * @property {FlowRound[]} rounds
 * @property {string[]} waysOn
 */

/**
 * @typedef {object} FlowRound
 * @property {number} n
 * @property {string} triggeredBy
 * @property {string | null} readyNote
 * @property {string | null} snapshot
 * @property {Pane | null} reviewerPane
 * @property {string | null} verdict
 * @property {string} startedAt
 * @property {string | null} relayedAt
 * @property {string | null} error
 */

/**
 * @typedef {object} Conversation
 * @property {string} engine
 * @property {string} path
 * @property {string | null} cwd
 * @property {string | null} title
 * @property {string} updatedAt
 * @property {Pane | null} pane
 * @property {string | null} src
 * @property {string | null} flow
 */

/**
 * @typedef {Usage & {runs: number, rounds: number, outcomes: Record<string, number>, reviewers: Score[]}} Stats
 * @typedef {Usage & Tally} Score
 * @typedef {object} Tally
 * @property {string} reviewer
 * @property {string | null} model
 * @property {number} raised
 * @property {number} fixed
 * @property {number} dismissed
 * @property {number} alone
 * @property {number | null} tokens_per_fixed
 */

export {};
