package codec_test

import (
	"fmt"
	"log"
	"net/netip"

	"github.com/tidemark-kafka/tidemark/kafkacore/codec"
)

type Rate struct {
	Bid float64 `json:"bid"`
	Ask float64 `json:"ask"`
}

func ExampleJSON() {
	data, err := codec.JSON[Rate]().Encode(Rate{Bid: 1.12, Ask: 1.13})
	fmt.Println(string(data), err)
	// Output: {"bid":1.12,"ask":1.13} <nil>
}

func ExampleLenientJSON() {
	fmt.Println(codec.LenientJSON[Rate]().Decode([]byte("{bid=1.12; ask=1.13 /* closing */}")))
	// Output: {1.12 1.13} <nil>
}

func ExampleAppendStrictJSON() {
	strict, err := codec.AppendStrictJSON(nil, []byte("{rate=1.1230, code=007}"))
	fmt.Println(string(strict), err)
	// Output: {"rate":1.1230,"code":"007"} <nil>
}

func ExampleLong() {
	fmt.Println(codec.Long().Encode(258))
	fmt.Println(codec.Long().Decode([]byte("258")))
	// Output:
	// [0 0 0 0 0 0 1 2] <nil>
	// 0 a long has 8 bytes, not 3
}

func ExampleInteger() {
	fmt.Println(codec.Integer().Decode([]byte{0xff, 0xff, 0xff, 0xfe}))
	// Output: -2 <nil>
}

func ExampleCustom() {
	addresses := codec.Custom(netip.Addr.MarshalBinary, func(data []byte) (addr netip.Addr, err error) {
		err = addr.UnmarshalBinary(data)
		return addr, err
	})
	fmt.Println(addresses.Decode([]byte{192, 0, 2, 7}))
	// Output: 192.0.2.7 <nil>
}

func ExampleEncrypted() {
	rates, err := codec.Encrypted(codec.JSON[Rate](), "password", "deadbeef")
	if err != nil {
		log.Fatal(err)
	}
	stored, err := rates.Encode(Rate{Bid: 1.12, Ask: 1.13})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(rates.Decode(stored))
	// Output: {1.12 1.13} <nil>
}
