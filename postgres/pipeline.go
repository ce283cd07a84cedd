package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/errand/errand/internal/store"
)

// A pipeline sends many statements at once. Unlike a pgx.Batch, it can go on
// after one of them has failed.
type pipeline struct {
	*driver
	*pgconn.Pipeline
	conn     *pgx.Conn
	isolated bool // each write has a savepoint

	described map[statement]*pgconn.StatementDescription
	arguments pgx.ExtendedQueryBuilder
	err       error // the first of send
}

// prepare must have been called for each statement before the pipeline starts.
// Only the first call for a connection asks the server.
func (p *pipeline) prepare(ctx context.Context, s statement) (err error) {
	if p.described == nil {
		data := p.conn.PgConn().CustomData()
		if data["errand"] == nil {
			data["errand"] = map[statement]*pgconn.StatementDescription{}
		}
		p.described = data["errand"].(map[statement]*pgconn.StatementDescription)
	}
	if p.described[s] != nil {
		return nil
	}
	sql := p.translate(s)
	name := sql // has pgx make one up
	if p.pooled {
		name = "" // the next transaction may get another session, which would not know it
	}
	description, err := p.conn.Prepare(ctx, name, sql)
	if err == nil {
		p.described[s] = description
	}
	return err
}

func (p *pipeline) send(s statement, args ...any) {
	if p.err != nil {
		return
	}
	description, a := p.described[s], &p.arguments
	p.err = a.Build(p.conn.TypeMap(), description, withoutNulls(args))
	if p.pooled {
		p.SendQueryParams(description.SQL, a.ParamValues, description.ParamOIDs, a.ParamFormats, a.ResultFormats)
	} else {
		p.SendQueryPrepared(description.Name, a.ParamValues, a.ParamFormats, a.ResultFormats)
	}
}

// flush sends all, or nothing if an argument could not be encoded.
func (p *pipeline) flush() error {
	if p.err != nil {
		return p.err
	}
	return p.Sync()
}

// receive reads the next result, and gives its rows to visit, which may be nil.
func (p *pipeline) receive(visit func(store.Row) error) (pgconn.CommandTag, error) {
	result, err := p.GetResults()
	reader, isStatement := result.(*pgconn.ResultReader)
	switch {
	case !isStatement:
		return pgconn.CommandTag{}, err
	case visit == nil:
		return reader.Close()
	}
	rows := pgx.RowsFromResultReader(p.conn.TypeMap(), reader)
	err = each(rows, visit)
	return rows.CommandTag(), err
}

// skip reads n results or syncs, of which only an error matters.
func (p *pipeline) skip(n int) error {
	for range n {
		if _, err := p.receive(nil); err != nil {
			return err
		}
	}
	return nil
}
