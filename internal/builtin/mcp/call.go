package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/model"
)

// maxImages is of one result. A provider refuses a whole request that has too many.
const maxImages = 10

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// A Result is what a tool gave. Whatever a model cannot be shown has a note in Text.
type Result struct {
	Text    string
	Images  []model.Attachment
	IsError bool // the tool reported a failure
	Unknown bool // the call ended in an error, but the tool may have run
}

// Call runs a tool with a JSON object of arguments, for as long as ctx allows.
// It sends the call a second time only when the server cannot have run it.
func (p *Pool) Call(ctx context.Context, s Server, tool string, arguments json.RawMessage) (Result, error) {
	var result Result
	err := p.do(ctx, s, func(ctx context.Context, c *connection) error {
		answer, err := c.session.CallTool(ctx, &sdk.CallToolParams{Name: tool, Arguments: arguments})
		if err == nil {
			result = resultOf(answer)
			result.Text = c.redactor.Replace(result.Text)
		}
		result.Unknown = err != nil && attemptOf(ctx).reached.Load() && !isAnswer(err)
		return err
	})
	return result, err
}

// isAnswer reports whether an error is the server's own word on a request.
func isAnswer(err error) bool {
	_, challenged := errors.AsType[*Challenge](err)
	_, inProtocol := errors.AsType[*jsonrpc.Error](err)
	_, inTransit := errors.AsType[*url.Error](err) // which the SDK wraps in a protocol error
	return challenged || inProtocol && !inTransit
}

func resultOf(answer *sdk.CallToolResult) Result {
	result := Result{IsError: answer.IsError}
	var parts []string
	for _, content := range answer.Content {
		if text := result.add(content); text != "" {
			parts = append(parts, text)
		}
	}
	// Most servers repeat structured content as text, but some give a summary there.
	if answer.StructuredContent != nil && !slices.ContainsFunc(parts, isJSON) {
		parts = append(parts, structuredText(answer.StructuredContent))
	}
	result.Text = strings.Join(parts, "\n")
	return result
}

func isJSON(text string) bool { return json.Valid([]byte(text)) }

// add keeps the image of content, if it has one, and returns its text.
func (r *Result) add(content sdk.Content) string {
	switch content := content.(type) {
	case *sdk.TextContent:
		return content.Text
	case *sdk.ImageContent:
		return r.addBinary("image", content.MIMEType, content.Data)
	case *sdk.AudioContent:
		return r.addBinary("audio", content.MIMEType, content.Data)
	case *sdk.ResourceLink:
		return strings.TrimSpace(fmt.Sprintf("[link to %s: %s] %s", content.Name, content.URI, content.Description))
	case *sdk.EmbeddedResource:
		resource := cmp.Or(content.Resource, &sdk.ResourceContents{})
		if len(resource.Blob) > 0 {
			return r.addBinary("resource "+resource.URI, resource.MIMEType, resource.Blob)
		}
		return fmt.Sprintf("[resource %s]\n%s", resource.URI, resource.Text)
	}
	return "[content that cannot be shown]"
}

// addBinary goes by the bytes, since a provider refuses a mislabelled image.
func (r *Result) addBinary(what, declaredType string, data []byte) (note string) {
	actual := http.DetectContentType(data)
	switch {
	case slices.Contains(imageTypes, actual) && len(r.Images) < maxImages:
		name := fmt.Sprintf("image-%d.%s", len(r.Images)+1, strings.TrimPrefix(actual, "image/"))
		r.Images = append(r.Images, model.Attachment{Name: name, ContentType: actual, Data: data})
		return ""
	case strings.HasPrefix(declaredType, "text/") && strings.HasSuffix(actual, "charset=utf-8"):
		return fmt.Sprintf("[%s]\n%s", what, strings.ToValidUTF8(string(data), "\uFFFD"))
	}
	return fmt.Sprintf("[%s not shown: %s, %d bytes]", what, cmp.Or(declaredType, actual), len(data))
}
