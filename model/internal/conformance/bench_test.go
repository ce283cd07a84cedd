package conformance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/errand/errand/model"
)

// The benchmarks answer in memory, so they measure a provider's own work.

func benchmark(b *testing.B, p model.Provider, req *model.Request) {
	b.ReportAllocs()
	for b.Loop() {
		if _, err := p.Generate(b.Context(), req); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkHistory(b *testing.B) {
	text := strings.Repeat("The tide turns at six. ", 20)
	for _, a := range apis {
		for _, size := range []int{40, 400} {
			for _, cached := range []bool{true, false} {
				b.Run(fmt.Sprintf("%s/messages=%d/slots=%t", a.name, size, cached), func(b *testing.B) {
					req := question(false)
					for len(req.Messages) < size {
						said := answer{reasoning: text, calls: []model.Call{tideCall(fmt.Sprint("call_", len(req.Messages)), "Brest")}}
						extend(req, must(a.inMemory(serves(a.render(said, false))).Generate(b.Context(), question(false))).Message)
						extend(req, model.Message{Role: model.RoleAssistant, Text: text})
						req.Messages = append(req.Messages, user(text))
					}
					for i := 0; !cached && i < len(req.Messages); i++ {
						req.Messages[i].Slot = nil
					}
					benchmark(b, a.inMemory(serves(a.render(ok, false))), req)
				})
			}
		}
	}
}

func BenchmarkStream(b *testing.B) {
	for _, a := range apis {
		for _, deltas := range []int{200, 2000} {
			b.Run(fmt.Sprintf("%s/deltas=%d", a.name, deltas), func(b *testing.B) {
				said := answer{text: strings.Repeat("tide", deltas)}
				benchmark(b, a.inMemory(serves(a.render(said, true))), question(true))
			})
		}
	}
}
