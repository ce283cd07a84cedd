package tool

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/errand/errand/internal/base/limit"
	"github.com/errand/errand/model"
)

var (
	// marked is how chat templates open a call, followed by the start of one
	// rather than by a sentence about the mark.
	marked = regexp.MustCompile(`(?i)^(?:` +
		`<(?:\w+:)?(?:tool_?calls?|tool_use|tool_code|function_?calls?|start_function_call)(?: name=[^>]*)?>|` +
		`<[|｜](?:tool|python_tag|function|action|DSML)[^>]*>|` +
		`\[TOOL_(?:CALLS?|REQUEST)\]|functools` +
		`)\s*(?:[{\[<]|[\w.:-]+(?:[{(\[<\n]| \{))|` +
		`^<function[= ][^>\n]+>|^<invoke name=|` +
		`^(?:<\|\w+\|>|assistant|commentary|analysis|\s)*to=[\w.]+`)
	// trailed is a call's end with words after it.
	trailed = regexp.MustCompile(`(?:</[^>]+>|[}\]])[\s.,:]+\pL[^<>{}\[\]]*$`)
	quoted  = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`)
	fenced  = regexp.MustCompile("(?s)^```(\\w*)\\s*\n(.*?)\\s*```$")
	// thought is reasoning that a server left in the text.
	thought = regexp.MustCompile(`(?s)^<think>.*?</think>`)
	// nextFence and nextCall are what stands between two calls.
	nextFence = regexp.MustCompile("```\\s+```\\w*\n")
	nextCall  = regexp.MustCompile(`\) *[,;\n]\s*[\w.]+\(`)
	// tagged is JSON in tags of any name, the first of which a server may have taken off.
	tagged = regexp.MustCompile(`(?s)^(?:<\w+>\s*)?([{\[].*[}\]])\s*</\w+>$`)
	// broken is the start of a call that is not quite JSON: cut short, or in Python's quotes.
	broken = regexp.MustCompile(`^\[?\{\s*["']name["']:\s*["']([\w.:-]+)["'],\s*["'](?:arguments|parameters)["']:`)
	// named are the forms that only a tool's name tells from ordinary text.
	named = []*regexp.Regexp{
		regexp.MustCompile(`(?s)^\[?(?i:print\(|(?:tool|function)[ _]call: *)?([\w.:-]+)\((?:\s*(?:\w+\s*[=:]|["{])[^()]*)?\)\)?\]?;?$`),
		regexp.MustCompile(`(?s)^([\w.:-]+)\s*\{\s*(?:".*)?\}$`),
		regexp.MustCompile(`(?s)^call:([\w.-]+)\{.*\}$`),
		regexp.MustCompile(`(?s)^<([\w.-]+)(?:\s[^>]*/>|>\s*[<{].*</[\w.-]+>)$`),
		regexp.MustCompile(`(?s)^(?:Thought:[^\n]*\s+)?Action:\s*([\w.-]+)\s+Action Input:\s*(?:\{.*\}|[^\n]*)$`),
	}
)

// LooksLikeCall reports whether an answer is nothing but a call written as text,
// which happens when a server fails to parse its model's own notation. An answer
// with a sentence before or after the call is taken to be about it.
func LooksLikeCall(text string, offered []model.Tool) bool {
	text = strings.TrimSpace(text)
	if len(offered) == 0 || !mayBeCall(text) {
		return false
	}
	text = strings.TrimSpace(thought.ReplaceAllString(text, ""))
	if block := fenced.FindStringSubmatch(nextFence.ReplaceAllString(text, "")); block != nil {
		// Code in any other language is something that the user asked for.
		if !slices.Contains([]string{"", "json", "xml", "tool_code", "tool_call", "tool"}, block[1]) || strings.Contains(block[2], "```") {
			return false
		}
		text = strings.TrimSpace(block[2])
	} else if marked.MatchString(text) {
		return !trailed.MatchString(text)
	}
	isTool := func(name string) bool {
		names := make([]string, len(offered))
		for i, t := range offered {
			names[i] = t.Name
		}
		_, ok := nameMeant(name, names)
		return ok
	}
	bare := quoted.ReplaceAllString(text, `""`) // so that a bracket in a string ends nothing
	bare = nextCall.ReplaceAllString(bare, "")
	for _, form := range named {
		if match := form.FindStringSubmatch(bare); match != nil && isTool(match[1]) {
			return true
		}
	}
	if start := broken.FindStringSubmatch(text); start != nil && !json.Valid([]byte(text)) && !trailed.MatchString(bare) && isTool(start[1]) {
		return true
	}
	return areCalls(tagged.ReplaceAllString(text, "$1"), isTool)
}

// mayBeCall is true of every form of a call and of few answers, which spares those the patterns.
func mayBeCall(text string) bool {
	return text != "" && (strings.ContainsAny(text[:1], "<[{`") || strings.ContainsAny(text[len(text)-1:], ")]};") ||
		strings.HasPrefix(text, "functools") || strings.Contains(limit.Bytes(text, 100), "to=") || strings.Contains(text, "Action Input:"))
}

// areCalls reports whether text is one or more JSON values, each of them a call.
func areCalls(text string, isTool func(string) bool) bool {
	for {
		var value json.RawMessage
		if json.NewDecoder(strings.NewReader(text)).Decode(&value) != nil || !isCall(gjson.ParseBytes(value), isTool) {
			return false
		}
		text = strings.TrimLeft(text[len(value):], " \t\r\n;,")
		if text == "" {
			return true
		}
	}
}

func isCall(v gjson.Result, isTool func(string) bool) bool {
	if v.IsArray() {
		calls := v.Array()
		return len(calls) > 0 && !slices.ContainsFunc(calls, func(call gjson.Result) bool { return !isCall(call, isTool) })
	}
	var hasName, hasArguments bool
	for key, field := range v.ForEach {
		switch key.Str {
		case "name", "tool", "tool_name", "action", "recipient_name", "function", "function_call", "tool_call", "tool_calls", "tool_uses":
			if field.Type == gjson.JSON {
				return isCall(field, isTool)
			}
			hasName = isTool(field.Str)
		case "arguments", "parameters", "args", "params", "input", "tool_input", "action_input":
			hasArguments = true
		case "type", "id", "index", "role", "content":
		default: // such as the description in a tool's definition
			return false
		}
	}
	return hasName && hasArguments
}
