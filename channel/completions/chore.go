package completions

import (
	"encoding/json"
	"regexp"
	"slices"
)

// A chore is a request that a front end makes for itself, as for a chat's title. It comes
// to the same endpoint as the user's messages, and only its stock prompt tells it apart.
// No model answers it: that would let anybody who types the prompt past the agent's checks and budgets.
type chore struct {
	prompt *regexp.Regexp
	answer string // if the chore is not a title
	isJSON bool   // the prompt asks for JSON, though the request does not
}

var chores = []chore{
	openWebUI(`Generate a concise(, 3-5 word)? title[ a-z]* summarizing the chat history\.`, ""),
	openWebUI(`Generate 1-3 broad tags `, `{"tags": []}`),
	openWebUI(`Suggest 3-5 relevant follow-up questions `, `{"follow_ups": []}`),
	openWebUI(`Analyze the chat history to determine the necessity of generating search queries`, `{"queries": []}`),
	openWebUI(`Generate a detailed prompt for a[mn] image generation task `, `{"prompt": ""}`),
	openWebUI(`You are an autocompletion system\.`, `{"text": ""}`),
	libreChat(`(Provide|Please generate) a concise, 5-word-or-less title for the conversation, using `),
	libreChat(`Analyze this conversation and provide:\s+1\. The detected language `),
	libreChat(`Please generate a concise title \(max 40 characters\) for a conversation that starts with`),
}

func openWebUI(opening, answer string) chore {
	return chore{regexp.MustCompile(`(?s)^### Task:\s+` + opening + `.*\n</chat_history>\s*(<type>|$)`), answer, true}
}

func libreChat(opening string) chore {
	return chore{prompt: regexp.MustCompile(`(?s)^` + opening + `.*\nUser: `)}
}

var firstWords = regexp.MustCompile(`(?im)^USER: \s*(\S{1,40}(?: +\S{1,40}){0,5})`)

// answerToChore returns "" for a request that is no chore. A title is the user's first words.
func (in *request) answerToChore(last parts) string {
	if len(last) != 1 || slices.ContainsFunc(in.Messages[:len(in.Messages)-1], message.isSpoken) {
		return "" // a chore quotes the chat within its prompt, and has no files
	}
	prompt := last[0].Text
	i := slices.IndexFunc(chores, func(c chore) bool { return c.prompt.MatchString(prompt) })
	if i < 0 {
		return ""
	} else if chores[i].answer != "" {
		return chores[i].answer
	}
	title := "Chat"
	if words := firstWords.FindStringSubmatch(prompt); words != nil {
		title = words[1]
	}
	if !chores[i].isJSON && in.wantsText() {
		return title
	}
	quoted, _ := json.Marshal(title) // a string always can be
	return `{"title": ` + string(quoted) + `}`
}
