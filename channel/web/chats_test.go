package web_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/errand/errand"
	"github.com/errand/errand/errandtest"
	"github.com/errand/errand/internal/test/testdb"
	"github.com/errand/errand/model"
)

// chats lists the ids and the titles of the user's conversations.
func (s site) chats() string {
	s.t.Helper()
	var page struct{ Chats []struct{ ID, Title string } }
	body, _ := s.want(200, "GET", "api/chats", "")
	must(s.t, json.Unmarshal([]byte(body), &page))
	return fmt.Sprint(page.Chats)
}

func TestConversationsAreApartAndPrivate(t *testing.T) {
	testdb.Each(t, func(t *testing.T, store errand.Store) {
		script := errandtest.Script(echo, echo)
		s := start(t, errand.Config{Store: store, Provider: script})
		s.say("apples")
		s.listen("").answer()
		s.want(202, "POST", "api/messages?chat=b", `{"id": "1", "text": "pears"}`)
		equal(t, s.listen("?chat=b").answer().Text, "echo pears")
		equal(t, strings.Contains(errandtest.Transcript(script.Last()), "apples"), false)
		equal(t, s.chats(), "[{b pears} { apples}]")

		bob := s.as("bob")
		equal(t, bob.chats()+bob.sent("?chat=b")+bob.sent("?chat=ann"), "[]")
		bob.want(404, "PATCH", "api/chats?chat=b", `{"title": "Mine"}`)
		bob.want(204, "DELETE", "api/chats?chat=b", "")

		s.want(204, "PATCH", "api/chats?chat=b", `{"title": "<Fruit>"}`)
		s.want(204, "DELETE", "api/chats", "")
		equal(t, s.chats()+s.sent("")+s.sent("?chat=b"), "[{b <Fruit>}]pears")
	})
}

func TestPageListsRenamesAndDeletesConversations(t *testing.T) {
	b := openTab(t, errand.Config{})
	b.write("Plan a weekend in Lisbon, with as few hills as can be managed")
	b.WaitText("#chat-list", "Plan a weekend")
	b.Click("#chats .fresh")
	b.Wait(`location.search && welcome.checkVisibility()`)
	b.Reload() // chromedp can keep stale nodes after a navigation that it did not make
	b.write("What goes with pears?")
	b.WaitText("#chat-list [aria-current]", "pears")
	equal(t, b.Count("#log .user"), 1)

	b.Type("#chat-list a", kb.Tab+kb.Enter)
	b.WaitText("#renaming", "Rename")
	b.pictures("rename")
	b.Type("#title", "<b>Fruit</b>"+kb.Enter)
	b.WaitText("#chat-list [aria-current]", "<b>Fruit</b>")
	b.Phone()
	b.Click("#menu")
	for _, scheme := range []string{"dark", "light"} {
		b.Scheme(scheme)
		b.Screenshot("web-drawer-phone-" + scheme)
	}
	b.Click(`#chat-list [title=Delete]`)
	b.pictures("delete")
	b.is(`window.leaving = true`) // a click on this page would race with its move to a new conversation
	b.Click("#deleting .danger")
	b.Wait(`!window.leaving && welcome.checkVisibility() && document.querySelectorAll("#chat-list a").length == 1`)
	b.is(`document.querySelector("#chat-list a").click(), true`)
	b.WaitText("#log", "echo Plan a weekend")
}

func TestPageShowsToolsSourcesAndDividers(t *testing.T) {
	done := make(chan struct{})
	tool := errand.DefineTool("check_timetable", "Look trains up", func(ctx context.Context, tc *errand.ToolContext, _ struct {
		Key string `json:"key"`
	}) (string, error) {
		tc.Progress("Reading Sunday's trains")
		select {
		case <-done:
		case <-ctx.Done():
		}
		return "confidential", nil
	})
	b := openTab(t, errand.Config{Tools: []errand.Tool{tool}, Provider: errandtest.Script(
		errandtest.Call("check_timetable", `{"key": "confidential"}`),
		errandtest.Say("Trains leave Rossio every half hour.\n\n---\n\n- [Sintra line \\<times>](https://www.example.com/sintra)\n- [example.org](https://example.org/)"),
	)})
	b.write("When do trains go to Sintra?")
	b.WaitText("#activity", "timetable")
	b.Reload()
	b.WaitText("#activity", "timetable")
	b.pictures("tool")
	close(done)
	b.WaitText(".sources", "Sintra line <times>")
	b.Wait(`!activity.children.length`)
	equal(t, b.Count(".sources a"), 2)
	b.is(`!document.body.innerHTML.includes("confidential") && !log.querySelector("hr")`)

	b.write("/new")
	b.Wait(`log.querySelector(".divider")`)
	b.write("/reset")
	b.WaitText(".confirm", "erase everything")
	b.pictures("marks")
	b.Click(".confirm button:last-child")
	equal(t, b.Count(".confirm"), 0)
	contains(t, b.sent(""), "Sintra")
}

func TestPageShowsSubagentsAndStaff(t *testing.T) {
	parent := errandtest.Script(errandtest.Call("research", `{"task": "Find the parcel"}`), errandtest.Say("I am looking into it."))
	b := openTab(t, errand.Config{
		Provider: errandtest.Answer(func(ctx context.Context, req *model.Request) (*model.Response, error) {
			if strings.Contains(errandtest.Transcript(*req), "Where is my") {
				return parent.Generate(ctx, req)
			}
			return make(dictation).answer(ctx, req) // the sub-agent never ends
		}),
		Subagents: []errand.Subagent{{Name: "research", Description: "Look things up", Background: true}},
	})
	b.write("Where is my parcel?")
	b.WaitText("#log", "looking into it")
	b.Reload()
	b.WaitText("#activity", "Working")
	b.pictures("subagent")

	staff := b.agent.Staff()
	must(t, staff.TakeOver(t.Context(), chatOf("ann"), "sam"))
	must(t, staff.Reply(t.Context(), chatOf("ann"), "sam", "It is at the depot, and will be with you **tomorrow**."))
	b.WaitText(".staff .label", "Staff")
	b.write("Thank you")
	b.WaitText("#log", "Thank you")
	b.Wait(`progress.hidden && !activity.children.length`)
	b.pictures("staff")
}
