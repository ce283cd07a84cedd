package suite

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/errandtest"
	"github.com/errand/errand/model"
)

// found returns the excerpts that a search of a chat's whole workspace gives.
func found(w *world, in errand.Chat, text string) (excerpts string) {
	for _, hit := range must(w.Agent().Conversations().Search(w.t.Context(), errand.SearchQuery{In: in, Text: text, AllChats: true})) {
		excerpts += hit.Excerpt + "|"
	}
	return excerpts
}

// recall has ann's model call memory_search with one argument.
func (w *world) recall(name, value string) string {
	w.t.Helper()
	return w.use("ann", "memory_search", string(must(json.Marshal(map[string]string{name: value}))))
}

var itemID = regexp.MustCompile(`"id":"([^"]+)"`)

func firstID(text string) string { return itemID.FindStringSubmatch(text)[1] }

var longPage = strings.Repeat("filler words ", 400) + "the ferry leaves at 07:40 " + strings.Repeat("more filler ", 400)

func fetching(cfg errand.Config) errand.Config {
	cfg.Tools = []errand.Tool{simple("fetch", func(context.Context, *errand.ToolContext) (string, error) { return longPage, nil })}
	return cfg
}

func TestSearchTakesAnyScriptAndAnyQuery(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		w := start(t, cfg)
		cases := []struct{ said, query string }{
			{"我下周要去北京开会", "北京"}, {"我的猫叫咪咪", "猫"}, {"서울에서 만나요", "서울"}, {"ฉันชอบกินข้าวผัด", "ข้าวผัด"}, {"ﾎﾃﾙを予約した", "ホテル"},
			{"Встреча с врачом", "ВСТРЕЧУ"}, {"Café Größe", "cafe grosse"}, {"मेरा घर दिल्ली में है", "दिल्ली"}, {"two flights booked", "flight"},
			{`{"a":"x\nvoucher \u4e0a\u6d77"}`, "上海"}, {`{"b":"x\ncoupon"}`, "coupon"}, {`C:\temp\report.txt`, "report"},
			{"order AB-1234 is late", `"ab-1234" AND (* NEAR/ ' \x00 %`}, {"nul \x00 inside", "inside\x00\xff"},
		}
		for _, c := range cases {
			w.chat(from("ann", c.said))
		}
		for _, c := range cases {
			hits := must(w.Agent().Conversations().Search(t.Context(), errand.SearchQuery{In: chatOf("ann"), Text: c.query}))
			if want := strings.Replace(c.said, `\u4e0a\u6d77`, "上海", 1); len(hits) == 0 || hits[0].Text != want || hits[0].Author != errand.AuthorUser {
				t.Errorf("%q found %+v, want %q first", c.query, hits, want)
			}
		}
		equal(t, found(w, chatOf("ann"), "")+found(w, chatOf("ann"), "?!")+found(w, chatOf("ann"), "absent")+found(w, chatOf("bob"), "北京"), "")
		is(t, errorOf(w.Agent().Conversations().Search(t.Context(), errand.SearchQuery{In: chatOf("ann"), Limit: -1})), fs.ErrInvalid)
	})
}

func TestTheModelFindsAndOpensWhatWasFetchedOrAttached(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		cfg.Limits.ToolResultBytes = 10_000
		cfg.Readers = []errand.Reader{{Types: []string{".ogg"}, Read: func(context.Context, model.Attachment) (string, error) { return "the plumber comes at noon", nil }}}
		w := start(t, fetching(cfg))
		w.use("ann", "fetch", "{}")
		w.chat(with(errand.Attachment{Name: "voice.ogg", Data: []byte("OggS\x00\x01")}, errand.Attachment{Name: "list.txt", Data: []byte("buy saffron")}))
		w.recall("query", "ferry")
		hits := w.recall("query", "when does the ferry leave?")
		has(t, hits, `"from":"tool fetch"`, "leaves at 07:40", time.Now().UTC().Format("2006-01"))
		lacks(t, hits, "tool memory_search")
		has(t, w.recall("id", firstID(hits)), strings.Repeat("filler words ", 400), "There is more, at offset")
		has(t, w.use("ann", "memory_search", `{"id":"`+firstID(hits)+`","offset":9000}`), "more filler")
		has(t, w.recall("query", "plumber"), "comes at noon", `"from":"user"`)
		has(t, w.recall("query", "saffron"), "buy saffron")
		for _, id := range []string{"0", "2", "99999", "-1", "x", "1.\x00"} { // the second is the system prompt
			has(t, w.recall("id", id), "nothing has that id")
		}

		w.chat(errand.Message{UserID: "bob", UserName: `Bob "B"`, GroupID: "g", Text: "I vote for Oslo"})
		w.model.Then(call("memory_search", `{"query":"oslo"}`), say("done"))
		w.SayMessage(inGroup("ann", "g", "who said Oslo?"))
		has(t, w.lastMessage(), `"from":"user Bob \"B\""`)
		lacks(t, w.lastMessage(), "who said")
	})
}

func TestSearchKeepsToItsScope(t *testing.T) {
	for _, wide := range []bool{false, true} {
		t.Run(fmt.Sprint("all chats ", wide), func(t *testing.T) {
			onBoth(t, func(t *testing.T, cfg errand.Config) {
				cfg.SearchAllChats, cfg.Subagents = wide, []errand.Subagent{{Name: "research", Description: "Looks things up."}}
				w := start(t, cfg)
				w.chat(from("ann", "walrus before"))
				w.Say("ann", "/new")
				w.chat(errand.Message{UserID: "ann", ChatID: "other", Text: "walrus elsewhere"})
				w.chat(from("bob", "walrus of bob"))
				w.chat(inGroup("ann", "g", "walrus of a group"))
				w.model.Then(call("research", `{"task":"look"}`), saying("walrus within", "memory_list", "{}"), say("a report"), say("done"))
				w.Say("ann", "walrus here")

				hits := w.recall("query", "walrus")
				has(t, hits, "walrus here")
				lacks(t, hits, "of bob", "of a group", "within")
				equal(t, strings.Contains(hits, "walrus before"), wide)
				equal(t, strings.Contains(hits, "walrus elsewhere"), wide)
				equal(t, strings.Contains(w.recall("id", "1"), "walrus before"), wide)
				if wide {
					id := firstID(w.recall("query", "elsewhere"))
					has(t, w.recall("id", id), "walrus elsewhere")
					has(t, w.use("bob", "memory_search", `{"id":"`+id+`"}`), "nothing has that id")
				}
			})
		})
	}
}

func TestSearchMasksSecretsAndForgetsWhatIsDeleted(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		w := start(t, cfg)
		ann, other := chatOf("ann"), errand.Chat{Platform: errandtest.Platform, UserID: "ann", ChatID: "other"}
		w.chat(from("ann", "the safe opens with zq77k"))
		w.chat(errand.Message{UserID: "ann", ChatID: "other", Text: "a heron", Attachments: []errand.Attachment{picture("zq77k.png")}})
		has(t, found(w, ann, "safe heron"), "zq77k", "heron")
		w.use("ann", "memory_set", `{"key":"safe","value":"zq77k","secret":true}`)
		equal(t, found(w, ann, "safe")+found(w, ann, "zq77k"), "the safe opens with [secret]|")
		has(t, w.recall("id", "1"), "opens with [secret]")
		heron := must(w.Agent().Conversations().Search(t.Context(), errand.SearchQuery{In: other, Text: "heron"}))[0]
		equal(t, heron.Files[0].Name, "[secret].png")
		lacks(t, fmt.Sprint(heron), "zq77k")

		ok(t, w.Agent().Conversations().Delete(t.Context(), other))
		equal(t, found(w, ann, "heron"), "")
		equal(t, count(t, w.Agent(), "indexed"), 1)
		ok(t, w.Agent().Erase(t.Context(), ann))
		equal(t, count(t, w.Agent(), "indexed")+count(t, w.Agent(), "postings"), 0)
		w.chat(from("ann", "a new safe"))
		equal(t, found(w, ann, "safe"), "a new safe|")
	})
}

func TestSearchForgetsWhatWasSilentWithdrawnOrIsPastTheRetention(t *testing.T) {
	onFakeClock(t, func(t *testing.T, cfg errand.Config) {
		cfg.Logger, cfg.Retention = silence, 48*time.Hour
		w := start(t, cfg)
		ann := chatOf("ann")
		w.chat(from("ann", "an old otter"))
		must(w.Agent().Tasks().Schedule(t.Context(), ann, errand.TaskSpec{Description: "check the fern", At: time.Now().Add(time.Minute)}))
		w.model.Then(call("memory_search", `{"query":"fern"}`), say("NO_REPLY")) // which indexes the turn's start
		w.Advance(time.Hour)
		w.model.Then(filtered, filtered)
		w.Say("ann", "something filtered")
		equal(t, found(w, ann, "otter fern filtered"), "an old otter|")

		w.Advance(30 * time.Hour)
		w.chat(from("ann", "a young otter"))
		equal(t, found(w, ann, "otter"), "a young otter|an old otter|")
		w.Advance(24 * time.Hour)
		equal(t, found(w, ann, "otter"), "a young otter|")
		equal(t, count(t, w.Agent(), "postings"), 1)
	})
}

func TestOfEqualHitsInManyChatsTheLatestComeFirst(t *testing.T) {
	onFakeClock(t, func(t *testing.T, cfg errand.Config) {
		w := start(t, cfg)
		for i := range 50 {
			w.chat(errand.Message{UserID: "ann", ChatID: fmt.Sprint(i), Text: fmt.Sprint("parked on ", i)})
			time.Sleep(time.Second)
		}
		has(t, found(w, chatOf("ann"), "parked"), "parked on 49|parked on 48|parked on 47|parked on 46|parked on 45|")
	})
}

func TestSearchesAtOnceIndexALongHistoryOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, cfg errand.Config) {
		w := start(t, cfg)
		for i := range 12 {
			var text strings.Builder
			for word := range 100 {
				fmt.Fprintf(&text, "w%dx%d ", i, word)
			}
			w.chat(from("ann", text.String()))
		}
		var searches sync.WaitGroup
		for i := range 6 {
			searches.Go(func() {
				word := fmt.Sprintf("w%dx50", 2*i)
				if got := found(w, chatOf("ann"), word); strings.Count(got, word) != 1 {
					t.Errorf("%s found %q, want it once", word, got)
				}
			})
		}
		searches.Wait()
		equal(t, count(t, w.Agent(), "postings"), 64)
	})
}

func TestOldPhotosAndResultsAreFoldedAfterAPauseAndCanBeOpened(t *testing.T) {
	onFakeClock(t, func(t *testing.T, cfg errand.Config) {
		w := start(t, fetching(cfg))
		for i := range 10 {
			w.chat(with(picture(fmt.Sprint("photo", i))))
		}
		w.use("ann", "fetch", "{}")
		for range 29 {
			w.chat(from("ann", "chatter"))
		}
		has(t, shown(w.model.Last())+w.prompt(), "photo0 ", "photo9 ", "07:40")
		w.Advance(10 * time.Minute)
		folded := w.chat(from("ann", "back"))
		equal(t, shown(w.model.Last()), "")
		lacks(t, folded, "07:40")
		w.Crash()
		has(t, w.chat(from("ann", "more")), strings.TrimSpace(folded))

		_, note, _ := strings.Cut(folded, "photo3")
		w.recall("id", firstID(note))
		equal(t, shown(w.model.Last()), "photo3 ")
		_, note, _ = strings.Cut(folded, "A result of")
		has(t, w.recall("id", firstID(note)), strings.TrimSpace(longPage))
		w.Advance(10 * time.Minute)
		has(t, w.chat(from("ann", "about that last one")), "07:40")
	})
}

func TestAWarmPromptIsFoldedOnceItIsOverItsBudget(t *testing.T) {
	onFakeClock(t, func(t *testing.T, cfg errand.Config) {
		cfg.Compression = errand.Compression{Enabled: true, MaxTokens: 12_000}
		w := compressing(t, fetching(cfg), errandtest.Script())
		var pages []int
		for range 8 {
			w.use("ann", "fetch", "{}")
			pages = append(pages, strings.Count(w.prompt(), "07:40"))
		}
		equal(t, fmt.Sprint(pages), "[1 2 3 4 2 3 4 2]")
	})
}

func TestNothingIsFoldedWithoutTheSearchTool(t *testing.T) {
	for name, cfg := range map[string]errand.Config{
		"off": {Features: errand.Features{NoMemory: true}},
		"not allowed": {Prepare: func(context.Context, errand.TurnInfo) (errand.Profile, error) {
			return errand.Profile{Tools: []string{"fetch", "memory_set"}}, nil
		}},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, func(t *testing.T, _ errand.Config) {
				w := start(t, fetching(cfg))
				w.use("ann", "fetch", "{}")
				w.chat(from("ann", "thanks"))
				w.Advance(2 * time.Hour)
				has(t, w.recall("query", "ferry"), "Error")
				has(t, w.prompt(), "07:40")
			})
		})
	}
}

func TestASearchMasksASecretAsPeopleRetypeIt(t *testing.T) {
	w := start(t, errand.Config{Provider: say("ok")})
	w.Say("ann", "vault: HUNTER2ZEBRA, 4111111111111111, 4111-1111-1111-1111")
	for key, value := range map[string]string{"word": "hunter2Zebra", "card": "4111 1111 1111 1111"} {
		ok(t, w.Agent().Memories().Set(t.Context(), chatOf("ann"), errand.Memory{Key: key, Value: value, Secret: true}))
	}
	equal(t, found(w, chatOf("ann"), "vault"), "vault: [secret], [secret], [secret]|")
}

func TestAMemoryOutlivesTheFailedTurnThatSavedIt(t *testing.T) {
	w := start(t, errand.Config{}, say("ok"), call("memory_set", `{"key":"allergy","value":"peanuts"}`), fail(model.BadKey))
	w.Say("ann", "hello")
	w.Say("ann", "remember it")
	w.model.Then(fail(model.Invalid))
	lacks(t, w.chat(from("ann", "and now?")), "remember it")
	has(t, w.model.Last().System, "peanuts")
}
