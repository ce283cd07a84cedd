package postgres

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/errand/errand/internal/store"
)

// A batch is one transaction and one round trip, so it never holds a lock while
// it waits for this process. Its writes are isolated from each other like this:
//
//	BEGIN; prelude; SAVEPOINT
//	first write's statements; SAVEPOINT; sync
//	ROLLBACK TO; second write's statements; SAVEPOINT; sync
//	ROLLBACK TO; COMMIT; sync
//
// After an error, the server skips all up to the next sync. So a write sets its
// savepoint only if it has succeeded. The ROLLBACK TO that follows then undoes
// nothing, and otherwise undoes just that write.
//
// That costs the server time, as BenchmarkLoad shows. So a node in which no write
// has failed for calmAfter leaves it out, and sends one batch twice when one does.
const calmAfter = 5 * time.Minute

const (
	begin     = `BEGIN ISOLATION LEVEL READ COMMITTED`
	savepoint = `SAVEPOINT write`
	undo      = `ROLLBACK TO write`
	end       = `COMMIT`
)

// beforeWrites ends the prelude of a batch. It makes sure of a synced commit, names the node so
// that a frozen one's transaction can be found, and takes the workspaces' locks in one order.
const beforeWrites = `, set_config('application_name', $2, true),
	CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END,
	(SELECT count(pg_advisory_xact_lock(id)) FROM unnest($3::bigint[]) AS id)`

func (d *driver) Commit(batch []*store.Write) error {
	again, err := d.commit(batch)
	for err == nil && len(again) > 0 {
		// The other writes may stand by now, so an error is only these writes'.
		rest, failure := d.commit(again)
		if failure != nil {
			for _, w := range again {
				w.Fail(classify(failure))
			}
		}
		again = rest
	}
	return classify(err)
}

// commit returns the writes that were undone through no fault of their own.
func (d *driver) commit(batch []*store.Write) (again []*store.Write, err error) {
	ctx, cancel := context.WithTimeout(d.life, writeTimeout)
	defer cancel()
	conn, err := d.writers.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Release() // the pool drops one that is left in a transaction

	p := &pipeline{driver: d, conn: conn.Conn()}
	batch, err = p.prepareAll(ctx, batch)
	if len(batch) == 0 || err != nil {
		return nil, err
	}
	p.isolated = len(batch) > 1 && time.Now().UnixNano() < d.calmFrom.Load()
	p.Pipeline = p.conn.PgConn().StartPipeline(ctx)
	err = p.sendAll(batch)
	if err == nil {
		again, err = p.receiveAll(batch)
	}
	_ = p.Pipeline.Close() // it repeats an error that is known
	if p.conn.PgConn().TxStatus() == 'E' {
		_, _ = p.conn.Exec(ctx, "ROLLBACK")
	}
	if codeOf(err) == deadlockCode { // in the prelude, so nothing was written
		return batch, nil
	}
	return again, err
}

func (d *driver) locksOf(batch []*store.Write) []int64 {
	var locks []int64
	for _, w := range batch {
		for _, name := range [...]string{w.Workspace, w.Shared} {
			if name != "" {
				locks = append(locks, d.lockOf(name))
			}
		}
	}
	slices.Sort(locks)
	return slices.Compact(locks)
}

// prepareAll returns the writes whose statements the server can read, and fails the others.
func (p *pipeline) prepareAll(ctx context.Context, batch []*store.Write) (valid []*store.Write, err error) {
	for _, sql := range [...]string{begin, p.writePrelude, savepoint, undo, end} {
		if err := p.prepare(ctx, statement{sql: sql}); err != nil {
			return nil, err
		}
	}
	for _, w := range batch {
		var err error
		for i := 0; i < len(w.Statements) && err == nil; i++ {
			err = p.prepare(ctx, statementOf(&w.Statements[i]))
		}
		switch {
		case err == nil:
			valid = append(valid, w)
		case p.conn.IsClosed():
			return nil, err
		default:
			w.Fail(classify(err))
		}
	}
	return valid, nil
}

func (p *pipeline) sendAll(batch []*store.Write) error {
	p.send(statement{sql: begin})
	p.send(statement{sql: p.writePrelude}, socketOf(p.conn).id, p.node, p.locksOf(batch))
	if p.isolated {
		p.send(statement{sql: savepoint})
	}
	for _, w := range batch {
		for i := range w.Statements {
			p.send(statementOf(&w.Statements[i]), w.Statements[i].Args...)
		}
		if p.isolated {
			p.send(statement{sql: savepoint})
			p.SendPipelineSync()
			p.send(statement{sql: undo})
		}
	}
	p.send(statement{sql: end})
	return p.flush()
}

func (p *pipeline) receiveAll(batch []*store.Write) (again []*store.Write, err error) {
	if err := p.skip(2); err != nil {
		return nil, err
	}
	if err := p.skipIfIsolated(1); err != nil {
		return nil, err
	}
	for _, w := range batch {
		culprit, err := p.receiveWrite(w)
		if err != nil {
			if codeOf(err) == "" || p.conn.IsClosed() {
				return nil, err
			}
			p.calmFrom.Store(time.Now().Add(calmAfter).UnixNano())
			if !p.isolated && len(batch) > 1 {
				for _, w := range batch {
					w.Undo()
				}
				return batch, nil
			}
			if !p.reject(w, culprit, err) {
				again = append(again, w)
			}
			if !p.isolated {
				return again, nil
			}
		}
		if err := p.skipIfIsolated(2); err != nil { // the sync, and ROLLBACK TO
			return nil, err
		}
	}
	tag, err := p.receive(nil)
	if err != nil {
		return nil, err
	}
	if tag.String() != end {
		return nil, errors.New("the server rolled the transaction back")
	}
	return again, p.skip(1)
}

// receiveWrite reads the results of w and its savepoint, up to the first error.
func (p *pipeline) receiveWrite(w *store.Write) (culprit *store.Statement, err error) {
	for i := range w.Statements {
		s := &w.Statements[i]
		var scan func(store.Row) error
		if s.Into != nil {
			scan = func(r store.Row) error { return w.Scan(s, r) }
		}
		tag, err := p.receive(scan)
		if err != nil {
			return s, err
		}
		w.Report(s, s.Else != nil || tag.RowsAffected() > 0)
	}
	return nil, p.skipIfIsolated(1)
}

func (p *pipeline) skipIfIsolated(n int) error {
	if !p.isolated {
		return nil
	}
	return p.skip(n)
}

// reject records why the server has undone w, and reports whether that is final.
func (d *driver) reject(w *store.Write, culprit *store.Statement, err error) (final bool) {
	switch codeOf(err) {
	case unmetCode:
		w.Unmet(culprit)
	case deadlockCode: // over rows that workspaces share
		w.Undo()
		return false
	case readOnlyCode: // the primary has become a standby, and new connections may find its successor
		d.reconnect()
		w.Fail(err)
	default:
		w.Fail(classify(err))
	}
	return true
}
