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
 * @property {string} title
 * @property {string} kind
 * @property {string | null} repository
 * @property {string | null} url
 * @property {string} task_key
 * @property {boolean} handed_on
 * @property {number | null} call_count
 * @property {number | null} unpriced_calls
 * @property {boolean} resumes_by_itself
 * @property {boolean} stale
 * @property {boolean} gone
 * @property {boolean} switched_away
 * @property {boolean} archived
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
 * @property {string[]} actions
 * @property {string[]} waiting_rulings
 * @property {Record<string, Excerpt | undefined>} code_now
 * @property {Discussion | null} discussion
 * @property {MarkdownNode[] | null} task
 * @property {MarkdownNode[] | null} plan
 * @property {boolean} is_plan
 */

/**
 * @typedef {string | MarkdownElement} MarkdownNode
 * @typedef {{tag: string, href?: string, start?: number, children: MarkdownNode[]}} MarkdownElement
 * @typedef {{from: string, to: string, files: DiffFile[]}} Diff
 * @typedef {{sign: string, old: number | null, new: number | null, pieces: [kind: string, text: string][]}} DiffRow
 */

/**
 * @typedef {object} DiffFile
 * @property {string} path
 * @property {string | null} renamed_from
 * @property {number} added
 * @property {number} removed
 * @property {string | null} omitted
 * @property {string[]} remarks
 * @property {boolean} is_bulk
 * @property {DiffRow[]} rows
 */

/**
 * @typedef {object} Discussion
 * @property {string | null} outcome
 * @property {string | null} consensus_kind
 * @property {string | null} answer
 * @property {string[]} split_proposals
 * @property {string[]} agreed
 * @property {string[]} disputed
 * @property {string[]} decisions
 * @property {Position[]} positions
 * @property {{per_agent: Record<string, Usage>}} usage
 * @property {string | null} log_dir
 */

/**
 * @typedef {object} Position
 * @property {string} reviewer
 * @property {string | null} model
 * @property {string} rationale
 * @property {string} [outcome]
 * @property {string} [answer]
 * @property {string} [confidence]
 * @property {string} [rebuttal]
 * @property {string[]} [split_proposals]
 */

/**
 * @typedef {object} Result
 * @property {string} head_sha
 * @property {Round["failures"]} failures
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

/** @typedef {{finding_id: string, reviewer: string, severity: string, title: string, text: string, quote: string | null}} Report */

/**
 * @typedef {object} Round
 * @property {number} round_number
 * @property {string} head_sha
 * @property {{coder: string, summary: string, answered?: string[]} | null} fix
 * @property {Usage} usage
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
 * @typedef {{total_tokens: number, estimated: boolean, cost_usd: number | null, unpriced_calls?: number | null}} Usage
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
 * @property {Role} implementer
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
 * @property {boolean} isSteered
 * @property {string} [implementerNote]
 * @property {{triggeredBy: string, error: string | null, relayedAt: string | null}[]} [earlierTries]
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
 * @typedef {Usage & Coverage & {runs: number, rounds: number, outcomes: Record<string, number>, reviewers: Score[]}} Stats
 * @typedef {{repositories: string[], unnamed_runs: number}} Coverage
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
