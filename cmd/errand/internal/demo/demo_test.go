package demo_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/cmd/errand/internal/demo"
	"github.com/errand/errand/errandtest"
	"github.com/errand/errand/model"
)

func TestConversation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rig := errandtest.Start(t, errand.Config{Provider: demo.Model{}, Streaming: errand.Streaming{Enabled: true}})
		for _, exchange := range [][2]string{
			{"hello", "I am a demo model"},
			{"What’s my name?", "nothing yet"},
			{"  my NAME  is Ada. ", "I will remember"},
			{"Please remember to water the plants", "I will remember"},
			{"what is my name?", "- name: Ada\n- to water the plants"},
			{"Forget my name", "Forgotten"},
			{"Forget my name", "That did not work"},
			{"make me a file", "Here is note.txt"},
			{"create a file called list.md with milk, eggs.", "Here is list.md"},
			{"write a file ../up.txt", "That did not work"},
			{"Remind me to call in sick in an hour", "in 1 hour."},
			{"can you remind me in 5min?", "in 5 minutes."},
		} {
			if got := rig.Say("ada", exchange[0]); !strings.Contains(got, exchange[1]) {
				t.Errorf("%q got %q, want %q", exchange[0], got, exchange[1])
			}
		}
		if got := rig.Advance(time.Hour); got != "Reminder: it is time\nReminder: call in sick" {
			t.Errorf("the reminders were %q", got)
		}
		if got := string(rig.Messenger.Documents()[1].Content); got != "milk, eggs.\n" {
			t.Errorf("the file holds %q", got)
		}
		if first := rig.Messenger.Partials()[0]; first.Final {
			t.Errorf("the first answer was not streamed: %+v", first)
		}
		for _, suggestion := range demo.Suggestions {
			if got := rig.Say("bob", suggestion); strings.Contains(got, "demo model") || strings.Contains(got, "did not work") {
				t.Errorf("%q got %q", suggestion, got)
			}
		}
	})
}

func FuzzGenerate(f *testing.F) {
	for _, suggestion := range demo.Suggestions {
		f.Add(suggestion)
	}
	f.Fuzz(func(t *testing.T, text string) {
		resp, err := demo.Model{}.Generate(t.Context(), &model.Request{Messages: []model.Message{{Role: model.RoleUser, Text: "[now]\n" + text}}})
		if err != nil || resp.Message.Text == "" && len(resp.Message.Calls) == 0 {
			t.Errorf("got %+v, %v", resp, err)
		}
	})
}
