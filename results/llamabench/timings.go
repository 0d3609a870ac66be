package llamabench

import (
	"regexp"
	"strings"
)

var timingLine = regexp.MustCompile(`(?i)(prompt\s+)?eval time\s*=\s*[\d.,]+\s*ms\s*/\s*(\d+)\s*(?:tokens|runs)\s*\([^()]*per token,\s*(\S+)\s+tokens per second`)

// scanTimings reads the lines with which llama-server and llama-cli sum up a request. Requests of the same lengths are samples of one test.
func scanTimings(text string) ([]record, error) {
	var records []record
	index, prompt := map[[3]string]int{}, "0"
	for i, line := range strings.Split(text, "\n") {
		if !strings.Contains(strings.ToLower(line), "eval time") {
			continue
		}
		m := timingLine.FindStringSubmatch(line)
		if m == nil {
			continue
		}
		test := [3]string{"0", m[2], prompt}
		if prompt = "0"; m[1] != "" {
			test, prompt = [3]string{m[2], "0", "0"}, m[2]
		}
		if m[2] == "0" || m[2] == "1" {
			continue // A cached prompt or a reply of one token takes no time, and its rate is made up.
		}
		speed, err := number(m[3])
		if err != nil || speed < 1e-6 {
			return nil, errorAt(i+1, "%q is not a speed such as 1234.5", m[3])
		}
		if _, seen := index[test]; !seen {
			r := newRecord(i+1, []string{"model_type"}, []string{unknown})
			r.setTest(test[0], test[1], test[2])
			r.source.Request = true
			index[test], records = len(records), append(records, r)
		}
		records[index[test]].samples = append(records[index[test]].samples, speed)
	}
	return records, nil
}
