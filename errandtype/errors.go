// Package errandtype defines, once, the types and errors that package errand
// shares with its own inner parts. Package errand has each of them under the
// same name, so a program has no need to import this one.
package errandtype

import (
	"errors"
	"fmt"
)

// Refusals of a message. Sending it again will not help.
var (
	ErrInvalidMessage  = errors.New("errand: invalid message")
	ErrUnknownPlatform = errors.New("errand: unknown platform")
	ErrNoDocuments     = errors.New("errand: this chat's messenger cannot send files")
)

// The ways in which a store fails. Every failed read or write is an
// ErrUnavailable, unless it is ErrRefused, and may be one of the others as well.
var (
	ErrUnavailable = errors.New("errand: the store is unavailable")
	ErrDiskFull    = errors.New("errand: the store's disk is full")
	ErrDamaged     = errors.New("errand: the store is damaged")
	ErrNewerFormat = errors.New("errand: the store was written by a newer release")
	ErrInUse       = errors.New("errand: another process is using the data folder")
	ErrClosed      = errors.New("errand: the agent is closed")
)

// ErrRefused means that the database is well, but will never take this write,
// as with a value that is too large for it. It is no ErrUnavailable.
var ErrRefused = errors.New("errand: the store refuses this write")

// ErrBusy means that the process holds as many bytes in flight as it may. The
// same call can succeed in a moment.
var ErrBusy = errors.New("errand: too many large files are on their way; try again in a moment")

// Errors of tools, tasks and approvals.
var (
	ErrTurnOver    = errors.New("errand: the turn was stopped")
	ErrNoTask      = errors.New("no task has that id; it may have fired or been deleted")
	ErrNoRequest   = errors.New("no approval request has that code")
	ErrDecided     = errors.New("that request has been decided, or has expired")
	ErrNotEntitled = errors.New("that request is someone else's to decide")
)

// Errors of waits.
var (
	ErrNoWait   = errors.New("errand: no call waits under that key")
	ErrWaitOver = errors.New("errand: that wait already has its outcome")
)

// Errors of replies that are stuck.
var (
	ErrNoDelivery = errors.New("errand: that reply has been delivered or dropped")
	ErrSending    = errors.New("errand: that reply is being sent just now, and may arrive")
)

// A RefusedError is a message that the program's check has turned down. It is an ErrInvalidMessage.
type RefusedError struct {
	Text string // fit to show the sender
}

func (e *RefusedError) Error() string { return "errand: the message was refused: " + e.Text }
func (e *RefusedError) Unwrap() error { return ErrInvalidMessage }

// A LimitError names a limit that was reached.
type LimitError struct {
	Limit string // the name of a field of errand.Limits
	Max   int    // that field's value; a duration is in seconds
}

func (e *LimitError) Error() string { return fmt.Sprintf("over the limit %s (%d)", e.Limit, e.Max) }
