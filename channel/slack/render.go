package slack

import (
	"strings"

	slackapi "github.com/slack-go/slack"
	"github.com/slack-go/slack/slackutilsx"

	"github.com/errand/errand/channel"
)

// maxSummary is the most bytes of text that chat.update takes.
const maxSummary = 4000

// render makes a message of rich text, in which Slack takes every character
// literally: nothing that a model writes can mention anybody or embed anything.
func render(text channel.Text, buttons []channel.Button) slackapi.MsgOption {
	var parts []slackapi.RichTextElement
	for i, block := range text {
		elements := make([]slackapi.RichTextSectionElement, 0, len(block.Spans)+1)
		for _, span := range block.Spans {
			elements = append(elements, renderSpan(span))
		}
		switch block.Kind {
		case channel.Quote:
			parts = append(parts, &slackapi.RichTextQuote{Type: slackapi.RTEQuote, Elements: elements})
		case channel.Preformatted:
			parts = append(parts, &slackapi.RichTextPreformatted{Type: slackapi.RTEPreformatted, Elements: elements, Language: block.Language})
		default:
			if i+1 < len(text) && text[i+1].Kind == channel.Prose { // sections have no margins
				elements = append(elements, slackapi.NewRichTextSectionTextElement("\n\n", nil))
			}
			parts = append(parts, slackapi.NewRichTextSection(elements...))
		}
	}
	blocks := []slackapi.Block{slackapi.NewRichTextBlock("", parts...)}
	if len(buttons) > 0 {
		var row []slackapi.BlockElement
		for _, button := range buttons {
			label := slackapi.NewTextBlockObject(slackapi.PlainTextType, button.Label, false, false)
			row = append(row, slackapi.NewButtonBlockElement(button.Label, button.Command, label))
		}
		blocks = append(blocks, slackapi.NewActionBlock("", row...))
	}
	return message(summary(text), blocks)
}

// message turns parsing off, which an edit would otherwise apply to the summary.
func message(summary string, blocks []slackapi.Block) slackapi.MsgOption {
	return slackapi.MsgOptionCompose(slackapi.MsgOptionText(summary, false), slackapi.MsgOptionBlocks(blocks...), slackapi.MsgOptionParse(false))
}

func renderSpan(span channel.Span) slackapi.RichTextSectionElement {
	var style *slackapi.RichTextSectionTextStyle
	if span.Style != 0 {
		style = &slackapi.RichTextSectionTextStyle{
			Bold:   span.Style&channel.Bold != 0,
			Italic: span.Style&channel.Italic != 0,
			Strike: span.Style&channel.Strike != 0,
			Code:   span.Style&channel.Code != 0,
		}
	}
	if span.URL != "" {
		return slackapi.NewRichTextSectionLinkElement(span.URL, span.Text, style)
	}
	return slackapi.NewRichTextSectionTextElement(span.Text, style)
}

// summary is the plain text that notifications show.
func summary(text channel.Text) string {
	escaped := slackutilsx.EscapeMessage(text.String())
	return strings.ToValidUTF8(escaped[:min(len(escaped), maxSummary)], "")
}
