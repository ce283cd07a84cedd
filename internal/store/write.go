package store

import (
	"slices"
	"sync"
)

// A Write is a list of statements that commit together or not at all. It is
// built in full before it is sent, so no other code runs in a transaction and
// many writes can share one. Once it has been committed it is spent.
type Write struct {
	// Workspace serialises this write with the others of that workspace, and
	// Shared with those that name the same row outside any workspace.
	Workspace, Shared string

	Statements []Statement
	// Lazy lets the write wait a moment for another to share its sync.
	Lazy bool

	room  *room // or nil
	after []func()
	attempt
}

// A Statement takes arguments of type string, []byte, int64 and int.
type Statement struct {
	SQL  string
	Args []any
	// Else, when set, fails the write unless the statement changes a row.
	Else error
	// Into receives the one row that the statement may return.
	Into []any
	// Changed, when set, learns whether the statement changed a row.
	Changed *bool
}

// Exec adds a statement.
func (w *Write) Exec(sql string, args ...any) { w.Require(nil, sql, args...) }

// Require adds a statement that must change a row, or the write fails with otherwise.
func (w *Write) Require(otherwise error, sql string, args ...any) {
	room := w.ownRoom()
	from := len(room.args)
	room.args = append(room.args, args...) // a copy, so that the caller's list stays on its stack
	w.Add(Statement{SQL: sql, Args: slices.Clip(room.args[from:]), Else: otherwise})
}

// Add adds a statement.
func (w *Write) Add(s Statement) {
	if w.Statements == nil {
		w.Statements = w.ownRoom().statements[:0]
	}
	w.Statements = append(w.Statements, s)
}

// A room is all the memory that most writes need.
type room struct {
	statements [12]Statement
	firstArgs  [48]any
	args       []any
}

var rooms = sync.Pool{New: func() any { return new(room) }}

func (w *Write) ownRoom() *room {
	if w.room == nil {
		w.room = rooms.Get().(*room)
		w.room.args = w.room.firstArgs[:0]
	}
	return w.room
}

// spend leaves the room of a committed write to later ones.
func (w *Write) spend() {
	if r := w.room; r != nil {
		clear(r.statements[:min(len(w.Statements), len(r.statements))])
		clear(r.firstArgs[:min(len(r.args), len(r.firstArgs))])
		r.args = nil
		rooms.Put(r)
	}
	w.room, w.Statements = nil, nil
}

// After has f called once the write is known to be committed. It runs on the
// writer, so it must not block.
func (w *Write) After(f func()) { w.after = append(w.after, f) }

// Include appends the statements and callbacks of other, which may be nil.
// other must never be committed itself, as that would spend the arguments.
func (w *Write) Include(other *Write) {
	if other != nil {
		w.Statements = append(w.Statements, other.Statements...)
		w.after = append(w.after, other.after...)
	}
}

// Flag is a boolean as the store keeps it.
func Flag(b bool) int {
	if b {
		return 1
	}
	return 0
}

// PrefixEnd is the least key above all that start with prefix. Keys are UTF-8,
// which never holds the byte 0xFF.
func PrefixEnd(prefix string) []byte { return append([]byte(prefix), 0xFF) }

// PageStart is the least key that starts with prefix and lies above after, which may be empty.
func PageStart(prefix, after string) []byte {
	if after == "" || after < prefix {
		return []byte(prefix)
	}
	return append([]byte(after), 0)
}
