package errand

import (
	"context"
	"net/http"
)

// A Channel does both intake and delivery for one platform. The packages under
// channel/ provide Telegram, Slack and web chat.
type Channel interface {
	// Platform is the [Message.Platform] of the channel's messages.
	Platform() string
	// Messenger delivers its replies. It may be [Feed].
	Messenger() Messenger
	// Mount is called once by [New], before any reply is sent. It checks the
	// channel's settings, with no network call, and adds its routes to mux.
	Mount(agent *Agent, mux *http.ServeMux) error
	// Run does background work, such as polling. Its context ends when the agent
	// starts to shut down. It may return nil at once; after an error, which is
	// logged, it is called again with back-off.
	Run(ctx context.Context) error
}
