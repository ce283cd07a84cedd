package postgres

import (
	"context"
	"encoding/base64"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

// pieceSize keeps a notification below Postgres's 8,000 bytes.
const pieceSize = 7800

func (c *cluster) channel() string { return c.schema + "_news" }

func (c *cluster) Broadcast(topic string, payload []byte) {
	select {
	case c.outbox <- topic + ":" + base64.StdEncoding.EncodeToString(payload):
	default:
	}
}

// speak sends broadcasts, apart from any write: NOTIFY takes a lock that would
// put all commits in single file. Each goes as pieces of the form
// "node place last text", which one transaction delivers in order.
func (c *cluster) speak(ctx context.Context) {
	for {
		var pieces []string
		add := func(news string) {
			for last := false; !last; {
				n := min(len(news), pieceSize)
				last = n == len(news)
				pieces, news = append(pieces, fmt.Sprintf("%s %d %t %s", c.node, len(pieces), last, news[:n])), news[n:]
			}
		}
		select {
		case <-ctx.Done():
			return
		case news := <-c.outbox:
			add(news)
		}
		for len(c.outbox) > 0 && len(pieces) < 256 {
			add(<-c.outbox)
		}
		sending, cancel := context.WithTimeout(ctx, deadAfter)
		// A failure loses the news, as news may be.
		_, _ = c.pool.Exec(sending, `SELECT set_config('synchronous_commit', 'off', true), pg_notify($1, piece) FROM unnest($2::text[]) AS piece`, c.channel(), pieces)
		cancel()
	}
}

func (c *cluster) listener(ctx context.Context) (*pgx.Conn, error) {
	conn, err := c.dedicated(ctx)
	if err != nil {
		return nil, err
	}
	if _, err = conn.Exec(ctx, "LISTEN "+pgx.Identifier{c.channel()}.Sanitize()); err != nil {
		conn.Close(ctx)
		return nil, err
	}
	return conn, nil
}

// listen hears the other nodes until ctx ends, and reconnects when it must.
func (c *cluster) listen(ctx context.Context, conn *pgx.Conn) {
	for {
		if conn != nil {
			c.hear(ctx, conn)
			conn.Close(ctx)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(beatEvery):
			conn, _ = c.listener(ctx) // the heartbeat reports an outage
		}
	}
}

func (c *cluster) hear(ctx context.Context, conn *pgx.Conn) {
	var news strings.Builder
	for {
		notification, err := conn.WaitForNotification(ctx)
		if err != nil {
			return
		}
		fields := strings.SplitN(notification.Payload, " ", 4)
		if len(fields) < 4 || fields[0] == c.node {
			continue
		}
		if news.WriteString(fields[3]); fields[2] == "true" {
			topic, encoded, _ := strings.Cut(news.String(), ":")
			if payload, err := base64.StdEncoding.DecodeString(encoded); err == nil {
				c.self.Hear(topic, payload)
			}
			news.Reset()
		}
	}
}
