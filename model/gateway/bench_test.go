package gateway_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/errand/errand/model"
	"github.com/errand/errand/model/gateway"
)

const envelope = `{"id":"chatcmpl-1","created":1,"model":"m","choices":[{"index":0,%s}],"usage":%s}`

func measure(b *testing.B, reply string, req *model.Request) {
	p := replying(reply).provider(b, gateway.Config{})
	b.ReportAllocs()
	for b.Loop() {
		if _, err := p.Generate(b.Context(), req); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkConversation(b *testing.B) {
	text := strings.Repeat("word ", 40)
	reply := fmt.Sprintf(envelope, `"finish_reason":"stop","message":{"role":"assistant","content":"`+text+`"}`, `{"prompt_tokens":9,"completion_tokens":5}`)
	for _, size := range []int{20, 200} {
		b.Run(fmt.Sprint(size, " messages"), func(b *testing.B) {
			req := &model.Request{Model: "m", System: text}
			for range size {
				req.Messages = append(req.Messages, model.Message{Role: model.RoleUser, Text: text, Slot: new(model.Slot)})
			}
			measure(b, reply, req)
		})
	}
}

func BenchmarkStream(b *testing.B) {
	word := event(fmt.Sprintf(envelope, `"delta":{"content":"word "},"finish_reason":null`, "null"))
	for _, kb := range []int{10, 100} {
		b.Run(fmt.Sprint(kb, " KB"), func(b *testing.B) {
			req := ask()
			req.OnText = func(string) {}
			measure(b, strings.Repeat(word, kb*200)+end, req)
		})
	}
}
