package engine

// Underflow is the log-probability at which a 32-bit probability runs out of digits.
const Underflow = -80.0

// LogProbOf returns a token's log-probability, or that of the least likely token listed. The step must list one.
func (s Step) LogProbOf(token int) float64 {
	for _, o := range s.Top {
		if o.Token == token {
			return o.LogProb
		}
	}
	return s.Top[len(s.Top)-1].LogProb
}
