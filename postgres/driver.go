package postgres

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/store"
)

// These bound a server that is at work but never finishes. A connection that is
// lost is noticed much sooner; see watch.go.
const (
	readTimeout  = time.Minute
	writeTimeout = 10 * time.Minute
)

// The SQLSTATEs that get a treatment of their own.
const (
	unmetCode    = "ER001"
	deadlockCode = "40P01"
	readOnlyCode = "25006"
	lockedCode   = "55P03"
)

// planning is how every statement is planned. The queues are nearly empty whenever
// statistics are taken, which would tempt the planner to scan them.
var planning = map[string]string{"enable_seqscan": "off", "enable_bitmapscan": "off", "jit": "off", "plan_cache_mode": "force_generic_plan"}

// showSocket takes a lock that nobody else asks for, and so shows the watch which socket the server is working for.
const showSocket = `SELECT pg_advisory_xact_lock_shared($1)`

// readPrelude begins a transaction in a session that others use too.
var readPrelude = func() string {
	parts := []string{showSocket}
	for _, name := range slices.Sorted(maps.Keys(planning)) {
		parts = append(parts, fmt.Sprintf(`set_config('%s', '%s', true)`, name, planning[name]))
	}
	return strings.Join(parts, ", ")
}()

// A driver is a node's connections.
type driver struct {
	// Batches have connections apart, so that they never queue behind reads, and
	// always find their statements prepared.
	pool, writers *pgxpool.Pool
	sockets       *sockets
	// pooled is set behind a pooler. Then nothing may be left in a session: no
	// prepared statement, and no LISTEN.
	pooled       bool
	writePrelude string
	schema       string
	node         string // this node's application_name while it writes

	life       context.Context // ends when the driver is cut off or closed
	end        context.CancelFunc
	watching   sync.WaitGroup
	calmFrom   atomic.Int64 // when batches may go without savepoints again, in Unix nanoseconds
	translated sync.Map     // statement to string
}

type statement struct {
	sql      string
	required bool
}

func statementOf(s *store.Statement) statement { return statement{s.SQL, s.Else != nil} }

func (d *driver) qualify(sql string) string {
	return strings.ReplaceAll(sql, "errand.", pgx.Identifier{d.schema}.Sanitize()+".")
}

// translate makes a requirement raise an error, as "0 rows" would not stop a pipeline.
func (d *driver) translate(s statement) string {
	if sql, ok := d.translated.Load(s); ok {
		return sql.(string)
	}
	sql := s.sql
	if s.required {
		sql = `WITH changed AS (` + sql + ` RETURNING 1) SELECT errand.unmet() WHERE NOT EXISTS (SELECT FROM changed)`
	}
	sql = d.qualify(sql)
	d.translated.Store(s, sql)
	return sql
}

func (d *driver) lockOf(name string) int64 {
	hash := fnv.New64a()
	hash.Write([]byte(d.schema + "\x00" + name))
	return int64(hash.Sum64() >> 1)
}

// withoutNulls keeps pgx from storing a nil slice as NULL.
func withoutNulls(args []any) []any {
	for i, arg := range args {
		if data, ok := arg.([]byte); ok && data == nil {
			args = slices.Clone(args) // the caller may be reading its own
			args[i] = []byte{}
		}
	}
	return args
}

func (d *driver) Query(ctx context.Context, sql string, args []any, row func(store.Row) error) error {
	if d.life.Err() != nil {
		return errand.ErrClosed
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	return classify(d.pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
		var batch pgx.Batch
		batch.Queue(readPrelude, socketOf(conn.Conn()).id)
		batch.Queue(d.translate(statement{sql: sql}), withoutNulls(args)...).Query(func(rows pgx.Rows) error { return each(rows, row) })
		return conn.SendBatch(ctx, &batch).Close()
	}))
}

// reconnect has every pooled connection replaced, each as soon as it is not in use.
func (d *driver) reconnect() {
	d.writers.Reset()
	d.pool.Reset()
}

// Scrub leaves deleted rows to autovacuum.
func (d *driver) Scrub(context.Context) error { return nil }

func (d *driver) CutOff() {
	d.end()
	d.sockets.closeAll()
}

func (d *driver) Close() error {
	d.end()
	// The pool says goodbye on each connection, which a silent one could draw out.
	impatience := time.AfterFunc(time.Second, d.CutOff)
	defer impatience.Stop()
	d.watching.Wait()
	d.writers.Close()
	d.pool.Close()
	d.CutOff()
	return nil
}

func codeOf(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	return ""
}

// classify tells what is wrong with one write from what is wrong with the server.
func classify(err error) error {
	code := codeOf(err)
	switch code {
	case "", "42501", "42P01": // a missing right or table fails every write, until an operator mends it
		return err
	case "53100":
		return fmt.Errorf("%w: %w", errand.ErrDiskFull, err)
	case "XX001", "XX002":
		return fmt.Errorf("%w: %w", errand.ErrDamaged, err)
	}
	switch code[:2] {
	case "21", "22", "23", "42", "54", "P0": // cardinality, data, constraints, syntax, limits, and a trigger's RAISE
		return fmt.Errorf("%w: %w", errand.ErrRefused, err)
	}
	return err
}
