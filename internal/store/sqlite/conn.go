package sqlite

import (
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

func connect(path string, flags sqlite3.OpenFlag) (*conn, error) {
	// modeof makes the WAL as private as the database.
	escaped := url.PathEscape(path)
	c, err := sqlite3.OpenFlags("file:"+escaped+"?modeof="+escaped, flags|sqlite3.OPEN_URI)
	if err != nil {
		return nil, classify(err)
	}
	return &conn{c, map[string]*sqlite3.Stmt{}}, c.BusyTimeout(10 * time.Second)
}

// query runs a statement, and calls each, which may be nil, for its rows.
func (c *conn) query(sql string, args []any, each func(store.Row) error) (err error) {
	stmt := c.prepared[sql]
	if stmt == nil {
		if stmt, _, err = c.PrepareFlags(dialect.Replace(sql), sqlite3.PREPARE_PERSISTENT); err != nil {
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
	return fmt.Errorf("cannot store a %T", arg)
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
