package journal

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/errand/errand/internal/store/codec"
	"github.com/errand/errand/internal/workspace/files"
	"github.com/errand/errand/model"
)

// A play adds to a log what turns might.
type play struct {
	*rand.Rand
	log  Log
	turn string
}

func (p *play) add(e Entry) {
	e.At = 1 + p.log.Last()*100_000
	p.log.Add(p.turn, &e)
}

func (p *play) text() string {
	return fmt.Sprint(p.log.Last(), strings.Repeat("x", p.IntN(2)*2*Bulky))
}

func (p *play) files() (refs []files.Ref) {
	for i := range p.IntN(5) - 2 {
		refs = append(refs, files.Ref{Name: "f", Path: fmt.Sprint(p.log.Last(), "/", i), Form: files.Media, Size: 9})
	}
	return refs
}

// earlierTurn returns the first entry of a turn that the model still sees, which may be the running one.
func (p *play) earlierTurn() int64 {
	l := &p.log
	return l.Seq(l.TurnBefore(1 + p.IntN(len(l.Messages))))
}

func (p *play) rewrite() {
	l := &p.log
	switch p.IntN(12) {
	case 0, 1:
		p.add(Entry{Kind: Folded, Until: p.earlierTurn() - 1})
	case 2:
		p.add(Entry{Kind: Summary, Text: p.text(), Floor: p.earlierTurn()})
		p.add(Entry{Kind: Prompt, Text: p.text()})
	case 3:
		p.add(Entry{Kind: Withdrawn, Floor: p.earlierTurn() * p.Int64N(2), Until: l.Turn.First - 1})
	case 4:
		p.add(Entry{Kind: Unfiled, Until: p.earlierTurn(), Text: files.Older})
	}
}

func (p *play) oneTurn() {
	if p.IntN(30) == 0 {
		p.add(Entry{Kind: Fresh})
		return
	}
	p.add(Entry{Kind: Input, Text: p.text(), Files: p.files()})
	if p.log.System == "" {
		p.add(Entry{Kind: Prompt, Text: p.text()})
	}
	for p.rewrite(); p.IntN(2) == 0; p.rewrite() {
		calls := make([]model.Call, 1+p.IntN(3))
		for i := range calls {
			calls[i] = model.Call{ID: fmt.Sprint(p.log.Last(), "-", i), Name: "tool", Arguments: "{}"}
		}
		p.add(Entry{Kind: Answer, Calls: calls})
		for _, i := range p.Perm(len(calls)) {
			p.add(Entry{Kind: Result, Call: i, Text: p.text(), Files: p.files()})
		}
	}
	endings := []Entry{{Kind: Answer, Text: "a"}, {Kind: Answer, Text: "b"}, {Kind: Silent}, {Kind: Notice, Text: "sorry", Withdraws: true}}
	p.add(endings[p.IntN(len(endings))])
}

// view is all that a request, and the choice of what to fold or summarise, depends on.
func view(l *Log) []string {
	tokens, bulk := l.Weigh(len(l.Messages))
	lines := []string{l.System, l.Summary, fmt.Sprint(tokens, bulk, l.Tokens(), l.basis(), l.HasPaused())}
	for i, m := range l.Messages {
		lines = append(lines, fmt.Sprint(m.Role, m.Text, m.Calls, m.CallID, l.origins[i]))
	}
	return lines
}

func TestALogReadBackFromItsFloorIsTheOneInMemory(t *testing.T) {
	for seed := range uint64(60) {
		p := &play{Rand: rand.New(rand.NewPCG(seed, 0))}
		for turn := range 25 {
			p.turn = fmt.Sprint(turn)
			p.oneTurn()
			back := Blank(Place{}, Head{Floor: p.log.Floor()})
			for _, stored := range p.log.unsaved[max(p.log.Floor()-1, 0):] {
				e := Entry{Seq: stored.Seq, Turn: stored.Turn, At: stored.At}
				if err := codec.Decode(codec.Encode(stored), &e); err != nil || !back.apply(&e) {
					t.Fatalf("seed %d: entry %d cannot be read: %v", seed, e.Seq, err)
				}
			}
			if got, want := view(back), view(&p.log); !slices.Equal(got, want) {
				t.Fatalf("seed %d, turn %d: read back\n%.80q\nwant\n%.80q", seed, turn, got, want)
			}
			checkCallsAreAnswered(t, seed, back.Messages)
		}
	}
}

func checkCallsAreAnswered(t *testing.T, seed uint64, messages []model.Message) {
	var open []model.Call
	for i, m := range messages {
		switch {
		case len(open) == 0 && m.Role != model.RoleTool:
			open = m.Calls
		case len(open) > 0 && m.CallID == open[0].ID:
			open = open[1:]
		default:
			t.Fatalf("seed %d: message %d answers %q, while %v are open", seed, i, m.CallID, open)
		}
	}
}

func TestAnEntryOfALaterReleaseIsNotTakenForKnown(t *testing.T) {
	if new(Log).apply(&Entry{Kind: "later", Seq: 1, Turn: "t"}) {
		t.Error("apply reported true for an unknown kind, want false")
	}
}
