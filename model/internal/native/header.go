package native

import (
	"errors"
	"net/http"
	"regexp"
	"strings"
	"unicode"
)

var (
	headerName     = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$")
	credentialName = regexp.MustCompile(`(?i)key|token|secret|auth|sig|pass|cookie`)
)

func cleanHeaders(headers http.Header) (http.Header, error) {
	clean := http.Header{}
	for name, values := range headers {
		for _, value := range values {
			if value = strings.TrimSpace(value); !headerName.MatchString(name) || strings.ContainsFunc(value, unicode.IsControl) {
				return nil, errors.New("Config.Headers has a malformed name, or a control character in a value")
			}
			clean.Add(name, value)
		}
	}
	return clean, nil
}

func credentials(headers http.Header) (found []string) {
	for name, values := range headers {
		for _, value := range values {
			if credentialName.MatchString(name) {
				found = append(found, value[strings.LastIndexByte(value, ' ')+1:]) // less a scheme, such as Bearer
			}
		}
	}
	return found
}
