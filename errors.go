package errand

import (
	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/turn/inbox"
	"github.com/errand/errand/model"
)

// Refusals of a message. Sending it again will not help.
var (
	ErrInvalidMessage  = errandtype.ErrInvalidMessage  // empty, or without a usable id
	ErrUnknownPlatform = errandtype.ErrUnknownPlatform // no messenger has that name
	ErrNoDocuments     = errandtype.ErrNoDocuments     // the messenger is no DocumentSender
)

// Failures of the store. Nothing that was accepted is lost through them.
var (
	ErrUnavailable = errandtype.ErrUnavailable // a read or a write failed
	ErrDiskFull    = errandtype.ErrDiskFull
	ErrDamaged     = errandtype.ErrDamaged
	ErrNewerFormat = errandtype.ErrNewerFormat
	ErrInUse       = errandtype.ErrInUse  // another process has the data folder
	ErrClosed      = errandtype.ErrClosed // the agent has shut down
)

// ErrRefused means that the database is well, but will never take this write,
// as with a value that is too large for it. It is no [ErrUnavailable].
var ErrRefused = errandtype.ErrRefused

// ErrBusy means that [Limits.BytesInFlight] is reached. The same call can succeed in a moment.
var ErrBusy = errandtype.ErrBusy

// Errors of tools, tasks and approvals.
var (
	ErrTurnOver    = errandtype.ErrTurnOver // a tool wrote after its turn had ended or been stopped
	ErrNoTask      = errandtype.ErrNoTask
	ErrNoRequest   = errandtype.ErrNoRequest
	ErrDecided     = errandtype.ErrDecided // another decision, or the expiry, came first
	ErrNotEntitled = errandtype.ErrNotEntitled
)

// Errors of waits.
var (
	ErrNoWait   = errandtype.ErrNoWait
	ErrWaitOver = errandtype.ErrWaitOver // a result, a cancellation or the expiry came first
)

// Errors of [Deliveries].
var (
	ErrNoDelivery = errandtype.ErrNoDelivery // the reply has been delivered or dropped
	ErrSending    = errandtype.ErrSending    // an attempt is under way, so the reply may still arrive
)

// A LimitError names a limit that was reached. Its field Limit is the name of a
// field of [Limits], and Max is that field's value.
type LimitError = errandtype.LimitError

// A ConfigError is one mistake in a [Config].
type ConfigError struct {
	Field string // such as "Tools[2]"
	Err   error
}

func (e *ConfigError) Error() string { return "errand: Config." + e.Field + ": " + e.Err.Error() }

func (e *ConfigError) Unwrap() error { return e.Err }

// A RunError says why a turn gave no answer.
type RunError struct {
	Reason Reason
	Class  model.Class // of the provider's failure, if there was one
	Notice string      // fit to show the user: what the model had said, and then why it ended
	Detail string      // for the operator; it may quote the provider
}

func (e *RunError) Error() string {
	text := "errand: the turn gave no answer (" + string(e.Reason) + ")"
	if e.Detail != "" {
		text += ": " + e.Detail
	}
	return text
}

func runError(o inbox.Outcome) *RunError {
	return &RunError{Reason: o.Failure.Reason, Class: o.Failure.Class, Notice: o.Text, Detail: o.Failure.Detail}
}

// A Reason is why a turn gave no answer, or not a whole one.
type Reason = errandtype.Reason

// The reasons.
const (
	ReasonModel     = errandtype.ReasonModel     // the provider failed for good
	ReasonTooLong   = errandtype.ReasonTooLong   // the turn does not fit the model, even compressed
	ReasonRefused   = errandtype.ReasonRefused   // the model declined
	ReasonFiltered  = errandtype.ReasonFiltered  // a content filter stepped in
	ReasonCut       = errandtype.ReasonCut       // the output limit was reached
	ReasonSteps     = errandtype.ReasonSteps     // Config.MaxSteps was reached
	ReasonBudget    = errandtype.ReasonBudget    // Limits.DailyTokens was reached
	ReasonAccount   = errandtype.ReasonAccount   // the account's Budget was reached
	ReasonPrompt    = errandtype.ReasonPrompt    // Config.Prepare or Config.SystemPromptFunc failed
	ReasonStopped   = errandtype.ReasonStopped   // /stop, staff, or a reset
	ReasonWithheld  = errandtype.ReasonWithheld  // Checks.Reply refused the answer
	ReasonMalformed = errandtype.ReasonMalformed // the answer had the wrong form three times
	ReasonApproval  = errandtype.ReasonApproval  // AskFor's turn ended by asking for approval
	ReasonTakenOver = errandtype.ReasonTakenOver // staff have the conversation
	ReasonInternal  = errandtype.ReasonInternal  // the turn could not be read or recorded
)
