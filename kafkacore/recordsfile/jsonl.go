package recordsfile

import (
	"bytes"

	"github.com/tidemark-kafka/tidemark/kafkacore/recordjson"
)

// jsonLines parses the JSONL format. A record may span lines, as jq prints it.
type jsonLines struct {
	lines  *lines
	parser recordjson.Parser
	joined []byte
}

func (j *jsonLines) next(w *recordjson.Write) (int, error) {
	line, err := j.lines.nextFilled()
	if err != nil {
		return 0, err
	}
	number := j.lines.number
	switch line = trim(line); {
	case line[0] == '[':
		return 0, Errors{*lineError(number, "a JSON array, where JSON Lines has one record a line; jq -c '.[]' converts it")}
	case string(line) == "{":
		if line, _, err = j.lines.join(&j.joined, line); err != nil {
			return 0, err
		}
	}
	if *w, err = j.parser.Parse(bytes.TrimSuffix(line, []byte(","))); err != nil {
		return 0, lineError(number, "%v", err)
	}
	return number, nil
}
