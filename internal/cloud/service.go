package cloud

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

const linkLocal = "169.254.169.254"

// service is a metadata service.
type service struct {
	source    Source
	endpoints []url.URL // the first is in use; one that does not answer goes to the back
	header    http.Header
	transport http.RoundTripper
}

func (s Source) service(header http.Header, hosts ...string) *service {
	// A bare Transport knows no proxy and follows no redirect.
	service := &service{source: s, header: header, transport: &http.Transport{
		DisableKeepAlives:      true,
		MaxResponseHeaderBytes: 64 << 10,
	}}
	if s.MetadataURL != nil {
		service.endpoints = []url.URL{*s.MetadataURL}
		return service
	}
	for _, host := range hosts {
		service.endpoints = append(service.endpoints, url.URL{Scheme: "http", Host: host})
	}
	return service
}

// reply is an answer that has been read to its end.
type reply struct {
	url    string
	status int
	header http.Header
	body   []byte
}

// refusal is a reply with a status other than 200.
type refusal struct{ reply }

func (r refusal) Error() string {
	message := fmt.Sprintf("%s answered %d %s", r.url, r.status, http.StatusText(r.status))
	if r.status/100 == 3 {
		message += ", and redirects are not followed"
	}
	return message
}

// send returns the first reply that asking again would not change.
func (s *service) send(ctx context.Context, method, path string, header http.Header) (reply, error) {
	return retry(ctx, s.source, func(ctx context.Context) (reply, error) {
		r, err := s.sendOnce(ctx, method, path, header)
		// Azure answers 410 while its service is being updated.
		busy := r.status >= 500 || r.status == http.StatusTooManyRequests ||
			r.status == http.StatusRequestTimeout || r.status == http.StatusGone
		switch {
		case busy:
			return r, notYet{refusal{r}}
		case err == nil && len(r.body) > maxReply:
			return r, fmt.Errorf("%s answered with more than %d bytes", r.url, maxReply)
		}
		return r, err
	})
}

func (s *service) sendOnce(ctx context.Context, method, path string, header http.Header) (reply, error) {
	endpoint := url.URL{Scheme: s.endpoints[0].Scheme, Host: s.endpoints[0].Host}
	r := reply{url: endpoint.String() + path}
	request, err := http.NewRequestWithContext(ctx, method, r.url, nil)
	if err != nil {
		return r, err
	}
	if header != nil {
		request.Header = header
	}
	response, err := s.transport.RoundTrip(request)
	if err != nil {
		s.endpoints = append(s.endpoints[1:], s.endpoints[0])
		return r, notYet{fmt.Errorf("no answer from %s: %w", r.url, err)}
	}
	defer response.Body.Close()
	r.status, r.header = response.StatusCode, response.Header
	if r.body, err = io.ReadAll(io.LimitReader(response.Body, maxReply+1)); err != nil {
		return r, notYet{fmt.Errorf("the answer from %s broke off: %w", r.url, err)}
	}
	return r, nil
}

// text returns the value in a reply.
func (r reply) text() (string, error) {
	body := bytes.TrimSpace(r.body)
	switch {
	case r.status != http.StatusOK:
		return "", refusal{r}
	case len(body) == 0:
		return "", fmt.Errorf("%s gave an empty answer", r.url)
	case body[0] == '<':
		return "", fmt.Errorf("%s answered with an HTML page in place of metadata: %.60q", r.url, body)
	}
	return string(body), nil
}

// text returns the value at path.
func (s *service) text(ctx context.Context, path string) (string, error) {
	r, err := s.send(ctx, http.MethodGet, path, s.header)
	if err != nil {
		return "", err
	}
	return r.text()
}

// json decodes the document at path.
func (s *service) json(ctx context.Context, path string, document any) error {
	text, err := s.text(ctx, path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(text), document); err != nil {
		return fmt.Errorf("the metadata at %s is not the JSON expected: %w", path, err)
	}
	return nil
}

// getAll returns the values at several paths, and stops at the first that fails.
func getAll(ctx context.Context, get func(context.Context, string) (string, error), prefix string, paths ...string) ([]string, error) {
	values := make([]string, len(paths))
	for i, path := range paths {
		var err error
		if values[i], err = get(ctx, prefix+path); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func refusedWith(err error, status int) bool {
	r, ok := errors.AsType[refusal](err)
	return ok && r.status == status
}

func lastSegment(path string) string { return path[strings.LastIndexByte(path, '/')+1:] }
