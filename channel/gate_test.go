package channel_test

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/channel"
	"github.com/errand/errand/errandtest"
)

// An error would have the service deliver the message again and again.
func TestAMessageIsAcknowledgedIfItsSenderCanNeverBeTold(t *testing.T) {
	rig := errandtest.Start(t, errand.Config{Provider: errandtest.Script(), Limits: errand.Limits{MessageBytes: 20}, Logger: slog.New(slog.DiscardHandler)})
	gate, err := channel.NewGate(rig.Agent(), errandtest.Platform, channel.Access{Public: true})
	if err != nil {
		t.Fatal(err)
	}
	for name, m := range map[string]errand.Message{
		"an address that is too long":    {ID: "1", UserID: strings.Repeat("a", 1000), Text: "hi"},
		"an explanation that is as well": {ID: "2", UserID: "ann", Text: strings.Repeat("a", 21)},
	} {
		if err := gate.Receive(t.Context(), channel.Incoming{Message: m}); err != nil {
			t.Errorf("%s: got %v, want nil", name, err)
		}
	}
}
