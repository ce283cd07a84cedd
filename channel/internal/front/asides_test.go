package front_test

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/channel/aisdk"
	"github.com/errand/errand/channel/completions"
)

var notify = errand.DefineTool("notify", "Send a link", func(ctx context.Context, tc *errand.ToolContext, _ struct{}) (string, error) {
	return "sent", tc.Messenger.Send(ctx, "Open this link")
})

// wantTexts checks the texts that a pattern's group finds in a body.
func (s site) wantTexts(body, pattern string, want ...string) {
	s.t.Helper()
	var got []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(body, -1) {
		got = append(got, strings.Split(match[1], `\n\n`)...)
	}
	if fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
		s.t.Errorf("the texts are %q, want %q", got, want)
	}
}

func TestWhatIsSentBesideTheRecordReachesAPage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t, errand.Config{Tools: []errand.Tool{notify}})
		send := func(text string) {
			time.Sleep(time.Second)
			must(t, s.Send(t.Context(), errand.Chat{Platform: aisdk.Platform, UserID: "ann", ChatID: "c"}, text))
			time.Sleep(time.Second)
		}
		send("Welcome")
		stream := s.want(200, "", toAISDK, saying("1", "call notify {}")[toAISDK]).Body.String()
		s.wantTexts(stream, `"delta":"(Open this link|Done.)"`, "Open this link", "Done.")
		send("Between")
		for i := range 50 {
			s.want(200, "", toAISDK, saying(fmt.Sprint("m", i), "hi")[toAISDK])
		}
		send("Last")

		latest := s.want(200, "", annsHistory, "").Body.String()
		s.wantTexts(latest, `"text":"([A-GI-Z].*?)"`, "Between", "Last")
		_, before, _ := strings.Cut(strings.TrimSuffix(latest, "\"}\n"), `"before":"`)
		earlier := s.want(200, "", annsHistory+"?before="+before, "").Body.String()
		s.wantTexts(earlier, `"text":"(.*?)"`, "Welcome", "call notify {}", "One moment.", "Open this link", "Done.")
	})
}

func TestACompletionBeginsWithWhatItsClientHasMissed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t, errand.Config{Tools: []errand.Tool{notify}})
		ctx, chat := t.Context(), errand.Chat{Platform: completions.Platform, UserID: "ann"}
		ask := func(text string, want ...string) {
			t.Helper()
			time.Sleep(time.Minute)
			s.wantTexts(s.want(200, "", toCompletions, saying("", text)[toCompletions]).Body.String(), `"content":"(.*?)"`, want...)
			time.Sleep(time.Second)
		}
		must(t, s.Send(ctx, chat, "Welcome"))
		ask("call notify {}", "Welcome", "One moment.", "Open this link", "Done.")
		_, err := s.Tasks().Schedule(ctx, chat, errand.TaskSpec{Description: "stretch", At: time.Now().Add(time.Second)})
		must(t, err)
		ask("one", "Heard: stretch", "Heard: one")
		ask("one", "Heard: stretch", "Heard: one") // a repeat
		ask("two", "Heard: two")

		must(t, s.Staff().TakeOver(ctx, chat, "sam"))
		s.want(409, "staff have this chat", toCompletions, saying("", "anybody?")[toCompletions])
		must(t, s.Staff().Reply(ctx, chat, "sam", "Here I am"))
		ask("thanks", "Here I am")
		must(t, s.Staff().HandBack(ctx, chat))
		ask("three", "Heard: Our staff have handed the conversation back to you. Answer what the user is still waiting for.", "Heard: three")

		must(t, s.Send(ctx, chat, "Your parcel has come"))
		time.Sleep(time.Second)
		s.want(502, "Your parcel has come", toCompletions, saying("", "fail")[toCompletions])
		ask("four", "Heard: four")
	})
}
