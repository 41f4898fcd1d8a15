package kafkaauth

import (
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// hostPattern takes a * only in the first label of several, so that a pattern stays within one domain.
var hostPattern = regexp.MustCompile(`^([\w-]+|[\w*-]+(\.[\w-]+)+)\.?$`)

// brokers is the addresses that an entry may be used with. Names are compared as text and never resolved.
type brokers []*regexp.Regexp

func parseBrokers(patterns []string) (brokers, error) {
	if len(patterns) == 0 {
		return nil, errors.New("brokers is missing: list every HOST:PORT that these credentials may be sent to")
	}
	all := make(brokers, len(patterns))
	for i, pattern := range patterns {
		host, port, err := net.SplitHostPort(pattern)
		number, portErr := strconv.ParseUint(port, 10, 16)
		if err != nil || portErr != nil || number == 0 || !hostPattern.MatchString(host) && net.ParseIP(host) == nil {
			return nil, fmt.Errorf("item %d of brokers must be like kafka-1:9093 or kafka-*.example.com:9093, with any * before the first dot", i+1)
		}
		quoted := regexp.QuoteMeta(strings.ToLower(net.JoinHostPort(host, strconv.FormatUint(number, 10))))
		all[i] = regexp.MustCompile("^" + strings.ReplaceAll(quoted, `\*`, `[\w-]*`) + "$")
	}
	return all, nil
}

func (b brokers) allow(address string) bool {
	address = strings.ToLower(address)
	return slices.ContainsFunc(b, func(pattern *regexp.Regexp) bool { return pattern.MatchString(address) })
}
