package suite

import (
	"strings"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/engine"
	"github.com/errand/errand/internal/store"
)

func execSQL(t testing.TB, agent *errand.Agent, sql string, args ...any) {
	t.Helper()
	ok(t, engine.Of(agent).Store.Exec(t.Context(), sql, args...))
}

func count(t testing.TB, agent *errand.Agent, table string) (rows int) {
	t.Helper()
	must(engine.Of(agent).Store.Get(t.Context(), store.Select("SELECT count(*) FROM errand."+table).To(&rows)))
	return rows
}

// everything returns the text of every column of every table that can hold any.
func everything(t testing.TB, agent *errand.Agent) string {
	t.Helper()
	s := engine.Of(agent).Store
	query := `SELECT m.name, c.name FROM sqlite_schema AS m, pragma_table_info(m.name) AS c WHERE m.type = 'table' AND c.type <> 'INTEGER'`
	if s.Cluster != nil {
		query = `SELECT CAST(table_name AS text), CAST(column_name AS text) FROM information_schema.columns WHERE data_type IN ('text', 'bytea')
			AND table_schema = (SELECT CAST(CAST(relnamespace AS regnamespace) AS text) FROM pg_class WHERE oid = CAST('errand.log' AS regclass))
			AND is_nullable = 'NO'`
	}
	columns := must(store.List(t.Context(), s, func(c *[2]string, r store.Row) error { return r.Scan(&c[0], &c[1]) }, query))
	if len(columns) < 40 {
		t.Fatalf("only %d columns were found", len(columns))
	}
	var text strings.Builder
	for _, c := range columns {
		for _, value := range must(store.List(t.Context(), s, store.Column[string], "SELECT "+c[1]+" FROM errand."+c[0])) {
			text.WriteString(c[0] + ": " + value + "\n")
		}
	}
	return text.String()
}

// No crash of the process can show a missing sync, so this asks the writer itself.
func TestEveryCommitIsSynced(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		s := engine.Of(start(t, cfg).Agent()).Store
		query, want := `SELECT journal_mode || ' ' || synchronous FROM pragma_journal_mode, pragma_synchronous`, "wal 2"
		var got string
		if s.Cluster != nil {
			// Two rounds of both writers leave no doubt that a spoilt connection is used again.
			for range 4 {
				ok(t, s.Exec(t.Context(), `SELECT set_config('synchronous_commit', 'off', false)`))
			}
			query, want = `SELECT current_setting('synchronous_commit')`, "on"
		}
		ok(t, s.Commit(t.Context(), &store.Write{Statements: []store.Statement{store.Select(query).To(&got)}}))
		equal(t, got, want)
	})
}
