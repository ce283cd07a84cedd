package postgres

import (
	"cmp"
	"context"
	"maps"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// newDriver connects, and takes settings for its own.
func newDriver(ctx context.Context, settings *pgxpool.Config, schema string) (_ *driver, err error) {
	d := &driver{schema: schema, node: "errand", sockets: &sockets{open: map[*socket]bool{}}}
	d.life, d.end = context.WithCancel(context.Background())
	defer func() {
		if err != nil {
			d.CutOff()
		}
	}()
	config := settings.ConnConfig
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 5*time.Second)
	config.DialFunc = d.sockets.dialer(d.life, config.DialFunc)
	programsHook := settings.AfterConnect
	settings.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		socketOf(conn).pid.Store(int64(conn.PgConn().PID()))
		if programsHook == nil {
			return nil
		}
		return programsHook(ctx, conn)
	}
	d.pooled, err = behindPooler(ctx, settings)
	if err != nil {
		return nil, err
	}
	if d.pooled {
		config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
		config.DescriptionCacheCapacity = cmp.Or(config.DescriptionCacheCapacity, 512)
	}
	forWriters := settings.Copy()
	forWriters.MaxConns, forWriters.MinConns, forWriters.MinIdleConns = batchWriters+1, 0, 0 // one is for large writes
	d.writePrelude = readPrelude + beforeWrites
	if !d.pooled { // the writers' sessions are theirs alone, so they are set up once
		params := map[string]string{}
		maps.Copy(params, config.RuntimeParams)
		maps.Copy(params, planning)
		forWriters.ConnConfig.RuntimeParams = params
		d.writePrelude = showSocket + beforeWrites
	}
	settings.MaxConns = max(settings.MaxConns-batchWriters, 1)
	d.writers, err = pgxpool.NewWithConfig(d.life, forWriters)
	if err != nil {
		return nil, err
	}
	d.pool, err = pgxpool.NewWithConfig(d.life, settings)
	if err != nil {
		d.writers.Close()
		return nil, err
	}
	return d, nil
}

// behindPooler reports whether something stands between this process and its
// sessions. A pooler greets its clients with a process id that it has made up.
// Whether it keeps a client to one session cannot be told, so that is not assumed.
func behindPooler(ctx context.Context, settings *pgxpool.Config) (bool, error) {
	conn, err := connect(ctx, settings)
	if err != nil {
		return false, err
	}
	defer conn.Close(ctx)
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	var pid uint32
	err = conn.QueryRow(ctx, `SELECT pg_backend_pid()`, pgx.QueryExecModeExec).Scan(&pid)
	return pid != conn.PgConn().PID(), err
}

// connect makes a connection outside the pool, and so one that is known to be new.
func (d *driver) connect(ctx context.Context) (*pgx.Conn, error) {
	return connect(ctx, d.pool.Config())
}

// connect runs the pool's hooks too: a program may get its password in one.
func connect(ctx context.Context, settings *pgxpool.Config) (*pgx.Conn, error) {
	config := settings.ConnConfig.Copy()
	if settings.BeforeConnect != nil {
		if err := settings.BeforeConnect(ctx, config); err != nil {
			return nil, err
		}
	}
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	if err := settings.AfterConnect(ctx, conn); err != nil {
		conn.Close(ctx)
		return nil, err
	}
	return conn, nil
}
