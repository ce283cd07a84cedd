package suite

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/ncruces/go-sqlite3"

	"github.com/errand/errand"
	"github.com/errand/errand/errandtest"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/store/schema"
	"github.com/errand/errand/internal/test/testdb"
	"github.com/errand/errand/model"
	"github.com/errand/errand/postgres"
)

// The dumps in testdata were written by the format that they are named after, and
// never change. Each holds this work that is still to be done:
//
//	flight   a turn with one call recorded and one cut off, and a message behind it
//	waiting  an approval request
//	due      a task that is overdue, and one that recurs
//	unsent   a reply and a document that have not been delivered
//	hooked   an event whose hook was cut off
//	ann      a summarised history with reasoning and an attachment, memories, a file, an MCP server, a zone
//
// From format 2 on, flight's turn has a recorded profile, and there is also:
//
//	parent   a turn that is parked, and its sub-agent, which was cut off
//	signer   a call that waits for a result from outside
//	staffed  a takeover, with a reply by staff and a message that nobody has answered
//	cara     an imported history with a title, a folded result, and a search index
//	filtered a message that was withdrawn from the model
func TestAStoreOfEachFormatOpensAndItsWorkIsFinished(t *testing.T) {
	eachDump(t, func(t *testing.T, format int, store errand.Store) {
		d := startDumped(t, store)
		d.finishFormat1()
		if format >= 2 {
			d.finishFormat2()
		}
	})
}

// That fails when a migration is changed after its dumps were made.
func TestAStoreOfEachFormatGetsTheSchemaOfANewOne(t *testing.T) {
	eachDump(t, func(t *testing.T, _ int, store errand.Store) {
		migrated := storeOf(t, startDumped(t, store).Agent())
		empty := errand.SQLite(t.TempDir())
		if migrated.Cluster != nil {
			empty = postgres.New(testdb.Postgres(t))
		}
		equal(t, schemaOf(t, migrated), schemaOf(t, storeOf(t, start(t, errand.Config{Store: empty}).Agent())))
	})
}

func schemaOf(t *testing.T, s *store.Store) string {
	query := `SELECT m.name || '.' || c.name || ' ' || c.type FROM sqlite_schema AS m, pragma_table_info(m.name) AS c
		UNION SELECT m.name || '.' || coalesce(c.name, '') FROM sqlite_schema AS m, pragma_index_info(m.name) AS c ORDER BY 1`
	if s.Cluster != nil { // which lists the columns of indexes too
		query = `SELECT relname || '.' || attname || ' ' || format_type(atttypid, NULL) FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
			WHERE attnum > 0 AND relname NOT LIKE '%river%' AND relnamespace = (SELECT relnamespace FROM pg_class WHERE oid = CAST('errand.log' AS regclass)) ORDER BY 1`
	}
	return strings.Join(must(store.List(t.Context(), s, store.Column[string], query)), "\n")
}

// eachDump runs test on a store that holds each format's dump, of either kind.
func eachDump(t *testing.T, test func(t *testing.T, format int, store errand.Store)) {
	t.Parallel()
	for format := 1; format <= schema.Version(); format++ {
		dump := func(kind string) string {
			return string(must(os.ReadFile(fmt.Sprintf("testdata/format%d.%s.sql", format, kind))))
		}
		t.Run(fmt.Sprint(format, "/sqlite"), func(t *testing.T) {
			folder := t.TempDir()
			db := must(sqlite3.Open(filepath.Join(folder, "errand.db")))
			ok(t, errors.Join(db.Exec(dump("sqlite")), db.Close()))
			test(t, format, errand.SQLite(folder))
		})
		t.Run(fmt.Sprint(format, "/postgres"), func(t *testing.T) {
			cfg := testdb.Postgres(t)
			conn := must(pgx.Connect(t.Context(), cfg.URL))
			defer conn.Close(t.Context())
			must(conn.Exec(t.Context(), strings.ReplaceAll(dump("postgres"), "errand_dump", cfg.Schema)))
			test(t, format, postgres.New(cfg))
		})
	}
}

const dumpKey = "a key that only these dumps were sealed with"

// A dumped world has finished what its store left to do.
type dumped struct {
	*world
	refunds, hooks, prompts list
}

func startDumped(t *testing.T, store errand.Store) *dumped {
	d := new(dumped)
	d.world = start(t, errand.Config{
		Store: store, SecretKey: dumpKey, Messengers: map[string]errand.Messenger{"app": errand.Feed},
		Tools: []errand.Tool{refundTool(&d.refunds, errand.Approval{})}, Subagents: []errand.Subagent{researcher(nil)},
		Hooks: errand.Hooks{OnMemorySet: func(_ context.Context, c hc, key string, _ bool) error { d.hooks.add(c.UserID + " " + key); return nil }},
		Provider: errandtest.Answer(func(ctx context.Context, req *model.Request) (*model.Response, error) {
			text := fmt.Sprint(req.Model, " ", req.Meta, " ", errandtest.Transcript(*req))
			for _, m := range req.Messages {
				text += string(m.Opaque.Data)
			}
			d.prompts.add(text + shown(*req))
			if strings.HasSuffix(req.Messages[len(req.Messages)-1].Text, "call the server") {
				return call("mcp_call_tool", mcpCall("notes.echo", "{}"))(ctx, req)
			}
			return echo(ctx, req)
		}),
	})
	d.Settle()
	return d
}

func (d *dumped) lastPrompt() string { return d.prompts.all()[len(d.prompts.all())-1] }

// repliesTo returns the start of each reply that a user has had.
func (d *dumped) repliesTo(user string) (replies string) {
	for _, reply := range d.Messenger.Replies() {
		if reply.UserID == user {
			replies += fmt.Sprintf("%.30s|", reply.Text)
		}
	}
	return replies
}

func (d *dumped) finishFormat1() {
	t, ctx, agent := d.t, d.t.Context(), d.Agent()
	equal(t, d.repliesTo("due")+d.repliesTo("flight")+d.repliesTo("unsent"), "re: overdue|re: Error: the call was interr|re: behind|never sent|")
	has(t, d.prompts.String(), "tool: Saved.")
	equal(t, string(d.Messenger.Documents()[0].Content)+" "+d.hooks.String(), "unsent file hooked cut off")
	equal(t, d.Say("waiting", "/approve")+"|"+d.refunds.String(), "re: refunded 7|waiting 7")

	d.Say("ann", "hello")
	has(t, d.lastPrompt(), "The summary", `"city": "Porto"`, `"pin": (secret`, "notes.echo", "Europe/Lisbon]", `{"signature":"s1"}`, "kept.png")
	lacks(t, d.lastPrompt(), "summarised away")
	has(t, found(d.world, chatOf("ann"), "summarised"), "summarised away")
	has(t, d.Say("ann", "call the server"), "not public") // so its address was decrypted
	equal(t, must(agent.Ask(ctx, errand.Message{ID: "asked", UserID: "bob", Text: "again"})), "the stored answer")
	equal(t, string(must(agent.Env().Files.Get(ctx, "ann/list.txt")).Data), "milk")
	equal(t, must(agent.Tasks().List(ctx, chatOf("due")))[0].Every, 99*365*24*time.Hour)
	equal(t, must(agent.ReadFeed(ctx, errand.Chat{Platform: "app", UserID: "bob"}, errand.FeedQuery{}))[1].Text, "in the feed")
	equal(t, must(agent.Usage(ctx, chatOf("ann"), time.Time{}))[0].Output, 1)
	value, _, err := agent.State().Get(ctx, "plan")
	equal(t, fmt.Sprint(value, err, count(t, agent, "undelivered")), "pro<nil> 1")
}

func (d *dumped) finishFormat2() {
	t, ctx, agent := d.t, d.t.Context(), d.Agent()
	has(t, d.prompts.String(), "chosen map[tenant:acme]", "a passage")
	equal(t, d.repliesTo("parent"), "re: re: tea|")
	equal(t, d.Complete("envelope", "signed"), "re: signed")
	has(t, d.lastPrompt(), "map[tenant:acme]", "have it signed")

	equal(t, d.Say("staffed", "still there?"), "")
	d.HandBack("staffed")
	has(t, d.lastPrompt(), "Sam here.", "unanswered", "still there?")

	d.Say("cara", "hello")
	has(t, d.lastPrompt(), "from another system", "noted there", "shows it again")
	lacks(t, d.lastPrompt(), "walrus")
	has(t, found(d.world, chatOf("cara"), "walrus"), "a walrus") // by the stored hash of the word
	equal(t, found(d.world, chatOf("filtered"), "narwhal"), "")
	equal(t, must(agent.Conversations().Get(ctx, chatOf("cara"))).Title, "A title")
	equal(t, gathered(t, agent.AccountUsage(ctx, "acme", time.Time{}))[0].Input, 8)
	equal(t, must(agent.Tasks().List(ctx, chatOf("due")))[0].Meta["tenant"], "acme")
}
