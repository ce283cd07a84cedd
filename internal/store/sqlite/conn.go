package sqlite

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/errand/errand/internal/store"
)

// A statement that fails has its whole transaction rolled back, so OR FAIL
// spares SQLite a journal to undo it alone.
var dialect = strings.NewReplacer("INSERT INTO errand.", "INSERT OR FAIL INTO ", "UPDATE errand.", "UPDATE OR FAIL ", "errand.", "", "$", "?")

// A conn is a connection with its prepared statements.
type conn struct {
	*sqlite3.Conn
	prepared map[string]*sqlite3.Stmt
}

// The modes of a connection, as a URI names them.
const (
	readOnly  = "ro"
	readWrite = "rw"
)

// maxMemory is what one connection may come to use. It has room for three copies
// of the largest value that the store lets through.
const maxMemory = 1 << 30

// uri names a database file, whatever characters its path has. modeof makes the
// WAL as private as the database.
func uri(path, mode string) string {
	escaped := strings.ReplaceAll(url.QueryEscape(path), "+", "%20") // SQLite knows only the second form
	return "file:" + escaped + "?mode=" + mode + "&modeof=" + escaped
}

func connect(path, mode string) (*conn, error) {
	name := uri(path, mode)
	if mode == readWrite {
		name += "&vfs=" + writerVFS
	}
	c, err := sqlite3.OpenContext(sqlite3.WithMaxMemory(context.Background(), maxMemory), name)
	if err != nil {
		return nil, classify(err)
	}
	return &conn{c, map[string]*sqlite3.Stmt{}}, c.BusyTimeout(10 * time.Second)
}

func (c *conn) exec(sql string) error { return c.query(sql, nil, nil) }

// query runs a statement, and calls each, which may be nil, for its rows.
func (c *conn) query(sql string, args []any, each func(store.Row) error) (err error) {
	stmt := c.prepared[sql]
	if stmt == nil {
		stmt, _, err = c.PrepareFlags(dialect.Replace(sql), sqlite3.PREPARE_PERSISTENT)
		if err != nil {
			return err
		}
		c.prepared[sql] = stmt
	}
	defer stmt.ClearBindings() //nolint:errcheck // it only frees the arguments' copies
	for i, arg := range args {
		if err := bind(stmt, i+1, arg); err != nil {
			return err
		}
	}
	if each == nil {
		return stmt.Exec()
	}
	defer stmt.Reset() //nolint:errcheck // it repeats the error of Step
	for stmt.Step() {
		if err := each(row{stmt}); err != nil {
			return err
		}
	}
	return stmt.Err()
}

func (c *conn) Close() error {
	for _, stmt := range c.prepared {
		stmt.Close()
	}
	return c.Conn.Close()
}

func bind(stmt *sqlite3.Stmt, i int, arg any) error {
	switch v := arg.(type) {
	case string:
		return stmt.BindText(i, v)
	case int64:
		return stmt.BindInt64(i, v)
	case int:
		return stmt.BindInt(i, v)
	case []byte:
		if len(v) == 0 {
			return stmt.BindZeroBlob(i, 0)
		}
		return stmt.BindBlob(i, v)
	}
	return fmt.Errorf("%w: it has a value of type %T", store.ErrRefused, arg)
}

type row struct{ *sqlite3.Stmt }

func (r row) Scan(dest ...any) error {
	for i, d := range dest {
		switch d := d.(type) {
		case *string:
			*d = r.ColumnText(i)
		case *int64:
			*d = r.ColumnInt64(i)
		case *int:
			*d = r.ColumnInt(i)
		case *[]byte:
			*d = r.ColumnBlob(i, nil)
		default:
			return fmt.Errorf("cannot scan into a %T", d)
		}
	}
	return r.Err()
}
