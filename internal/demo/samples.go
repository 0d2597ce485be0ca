package demo

var samples = []sample{
	rates,
	customers,
	flags,
	shipping,
	orders,
	gateway,
	formats,
	shipments,
	example,
	invoicing,
	pricing,
	access,
}
