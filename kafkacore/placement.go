package kafkacore

// Place directs a record to the partition where its key lives, if it lives
// anywhere, and returns a tombstone for each copy in another partition. Written
// elsewhere, the record would leave the old value for compaction to keep.
func (t *Table) Place(r *Record) (tombstones []Record) {
	if r.Key == nil {
		return nil
	}
	for i, live := range t.Copies(r.Key) {
		if i == 0 {
			r.Partition = live.Partition
		} else {
			tombstones = append(tombstones, Record{Topic: r.Topic, Partition: live.Partition, Key: r.Key})
		}
	}
	return tombstones
}
