package postgres

import (
	"context"
	"fmt"
	"log/slog"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/errand/errand/internal/store/schema"
)

// types translates the shared migrations. Keys sort by their bytes, as in SQLite.
var types = strings.NewReplacer(" TEXT", ` text COLLATE "C"`, " BLOB", " bytea", " INTEGER", " bigint", " WITHOUT ROWID", "")

// foundation is what only Postgres needs.
const foundation = `
CREATE TABLE errand.format (version bigint NOT NULL);
INSERT INTO errand.format VALUES (0);
CREATE TABLE errand.nodes (id bigint PRIMARY KEY, beat timestamptz NOT NULL, serving boolean NOT NULL);
CREATE FUNCTION errand.unmet() RETURNS void LANGUAGE plpgsql AS
	$$ BEGIN RAISE EXCEPTION 'errand: a write was not needed, or came too late' USING ERRCODE = '` + unmetCode + `'; END $$`

// tuning follows any migration. Most files are compressed already, and trying
// again would take most of the time of storing one.
const tuning = `ALTER TABLE errand.files ALTER data SET STORAGE EXTERNAL; ALTER TABLE errand.items ALTER data SET STORAGE EXTERNAL`

// migrate brings the schema up to date, on one node at a time.
func (d *driver) migrate(ctx context.Context, logger *slog.Logger) error {
	// A transaction holds the lock, since a pooler may not keep a session.
	conn, err := d.dedicated(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, fmt.Sprintf("BEGIN; SELECT pg_advisory_xact_lock(%d)", d.lockOf("\x00migration"))); err != nil {
		return err
	}
	if err := pgx.BeginFunc(ctx, d.pool, func(tx pgx.Tx) error { return d.migrateOwn(ctx, tx) }); err != nil {
		return err
	}
	river, err := rivermigrate.New(riverpgxv5.New(d.pool), &rivermigrate.Config{Schema: d.schema, Logger: quiet(logger)})
	if err == nil {
		_, err = river.Migrate(ctx, rivermigrate.DirectionUp, nil)
	}
	return err
}

func (d *driver) migrateOwn(ctx context.Context, tx pgx.Tx) error {
	var hasSchema, hasTables bool
	if err := tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1),
		EXISTS (SELECT FROM pg_tables WHERE schemaname = $1 AND tablename = 'format')`, d.schema).Scan(&hasSchema, &hasTables); err != nil {
		return err
	}
	var scripts []string
	var version int
	if !hasSchema { // asking for it anyway would need the right to create schemas
		scripts = append(scripts, `CREATE SCHEMA `+pgx.Identifier{d.schema}.Sanitize())
	}
	if !hasTables {
		scripts = append(scripts, foundation)
	} else if err := tx.QueryRow(ctx, d.qualify(`SELECT version FROM errand.format`)).Scan(&version); err != nil {
		return err
	}
	pending, err := schema.Pending(version)
	if len(pending) == 0 || err != nil {
		return err
	}
	scripts = append(scripts, types.Replace(strings.Join(pending, ";")), tuning, fmt.Sprint(`UPDATE errand.format SET version = `, schema.Version()))
	_, err = tx.Exec(ctx, d.qualify(strings.Join(scripts, ";")))
	return err
}
