package store

import "sync"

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

	room  *statementRoom // or nil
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
func (w *Write) Exec(sql string, args ...any) { w.Add(Statement{SQL: sql, Args: args}) }

// Require adds a statement that must change a row, or the write fails with otherwise.
func (w *Write) Require(otherwise error, sql string, args ...any) {
	w.Add(Statement{SQL: sql, Args: args, Else: otherwise})
}

// Add adds a statement.
func (w *Write) Add(s Statement) {
	if w.Statements == nil {
		w.room = rooms.Get().(*statementRoom)
		w.Statements = w.room[:0]
	}
	w.Statements = append(w.Statements, s)
}

// A statementRoom holds the statements of most writes.
type statementRoom [12]Statement

var rooms = sync.Pool{New: func() any { return new(statementRoom) }}

// spend leaves the memory of a committed write to later ones.
func (w *Write) spend() {
	if w.room != nil {
		clear(w.room[:min(len(w.Statements), len(w.room))])
		rooms.Put(w.room)
	}
	w.room, w.Statements = nil, nil
}

// After has f called once the write is known to be committed. It runs on the
// writer, so it must not block.
func (w *Write) After(f func()) { w.after = append(w.after, f) }

// Include appends the statements and callbacks of other, which may be nil.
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
