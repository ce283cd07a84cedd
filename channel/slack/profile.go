package slack

import (
	"cmp"
	"context"
	"time"
)

// beforeAck bounds an optional call that is made before an event is
// acknowledged, for which Slack allows three seconds.
const beforeAck = 1500 * time.Millisecond

type profile struct {
	name, zone string
	expires    time.Time
}

// profile returns a user's name and time zone, as they were within the hour. If
// Slack cannot say, the message goes on with what is known.
func (s *slack) profile(ctx context.Context, id string) profile {
	known, _ := s.profiles.GetIfPresent(id)
	if time.Now().Before(known.expires) {
		return known
	}
	ctx, cancel := context.WithTimeout(ctx, beforeAck)
	defer cancel()
	if user, err := s.api.GetUserInfoContext(ctx, id); err != nil {
		s.agent.Logger().WarnContext(ctx, "cannot look up a Slack user's name and time zone", "error", err)
		known.expires = time.Now().Add(time.Minute)
	} else {
		known = profile{cmp.Or(user.Profile.DisplayName, user.RealName, user.Name), user.TZ, time.Now().Add(time.Hour)}
	}
	s.profiles.Set(id, known)
	return known
}
