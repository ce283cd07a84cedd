package slack_test

import (
	"fmt"
	"strings"
	"testing"
)

// A turn from the webhook to the sent reply, which repeats a message of the
// size. Each has a new agent, so that no pacing delays it. Run it with -benchtime=30x.
func BenchmarkTurn(b *testing.B) {
	for _, size := range []int{200, 2000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			markdown := strings.Repeat("a **bold** & plain ", size/19)
			for b.Loop() {
				b.StopTimer()
				f := start(b)
				turn := func(words string) {
					f.say("U1", "D1", words)
					f.reply("plain")
				}
				turn("#echo plain") // opens the connection
				b.StartTimer()
				turn("#echo " + markdown)
			}
		})
	}
}
