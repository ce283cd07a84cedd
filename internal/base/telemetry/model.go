package telemetry

import (
	"cmp"
	"context"
	"path"
	"reflect"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/errand/errand/internal/store/codec"
	"github.com/errand/errand/model"
)

// Model traces one attempt at a model call. The provider is named after its package.
func (t *Telemetry) Model(ctx context.Context, provider model.Provider, modelName string) (context.Context, *Span) {
	if t == nil {
		return ctx, nil
	}
	typ := reflect.TypeOf(provider)
	if typ.Kind() == reflect.Pointer {
		typ = typ.Elem()
	}
	ctx, s := t.start(ctx, "chat "+modelName, trace.SpanKindClient, t.model, operation("chat"),
		attribute.String("gen_ai.provider.name", path.Base(typ.PkgPath())), attribute.String("gen_ai.request.model", modelName))
	s.usage = new(model.Usage) // a failed call counts as 0 tokens
	return ctx, s
}

// Answered records a model's answer on its span.
func (s *Span) Answered(resp *model.Response) {
	if s == nil {
		return
	}
	if resp.Model != "" {
		s.span.SetAttributes(attribute.String("gen_ai.response.model", resp.Model))
	}
	s.span.SetAttributes(
		attribute.StringSlice("gen_ai.response.finish_reasons", []string{cmp.Or(string(resp.Stop), "stop")}),
		attribute.Int("gen_ai.usage.input_tokens", resp.Usage.Input),
		attribute.Int("gen_ai.usage.cache_read.input_tokens", resp.Usage.Cached),
		attribute.Int("gen_ai.usage.cache_write.input_tokens", resp.Usage.CacheWrite),
		attribute.Int("gen_ai.usage.output_tokens", resp.Usage.Output))
	*s.usage = resp.Usage
}

// Messages is one text message in the form of gen_ai.input.messages and gen_ai.output.messages.
func Messages(role model.Role, text string) string {
	type part struct {
		Type    string `json:"type"`
		Content string `json:"content"`
	}
	type message struct {
		Role  model.Role `json:"role"`
		Parts []part     `json:"parts"`
	}
	return string(codec.Encode([]message{{role, []part{{"text", text}}}}))
}
