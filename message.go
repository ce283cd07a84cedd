package errand

import "github.com/errand/errand/internal/chat"

// A Message is what a user said.
type Message struct {
	// ID is the platform's id for the message. A message with an ID is accepted
	// once in seven days, per platform and chat. Without one, each call counts.
	ID string

	// Platform names the messenger that gets the reply. [Agent.Ask] needs none.
	Platform string
	// UserID names the sender, and outside groups their workspace. Two platforms
	// that use the same UserID share that workspace.
	UserID string
	// ChatID names the conversation. The default is UserID.
	ChatID string
	// GroupID marks a group chat, and names the workspace that its members
	// share. It is usually ChatID; the threads of one group share a GroupID.
	GroupID string

	// UserName is how the model knows the sender in a group. The default is UserID.
	UserName string
	// Timezone is the sender's IANA zone, where the platform knows it. A zone
	// chosen with /timezone wins, and an unknown name is ignored.
	Timezone string

	Text        string
	Attachments []Attachment
}

// An Attachment is a file that came with a message. Images, PDFs and text reach
// the model; any other kind becomes a short note.
type Attachment struct {
	Name        string
	ContentType string // the default is detected from Name and Data
	Data        []byte
}

// A Chat says who is speaking, and where. Its fields are those of [Message].
type Chat struct {
	Platform string
	UserID   string
	ChatID   string
	GroupID  string
}

// Chat returns the chat that m belongs to.
func (m Message) Chat() Chat {
	return Chat{Platform: m.Platform, UserID: m.UserID, ChatID: m.ChatID, GroupID: m.GroupID}
}

// FilePath returns where [Files] keeps the named file of this chat's workspace.
// FilePath("") is the prefix of all its files, and of nobody else's.
func (c Chat) FilePath(name string) string { return c.address().Workspace() + "/" + name }

func (c Chat) address() chat.Address { return chat.Address(c).WithDefaults() }
