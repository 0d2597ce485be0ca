package demo

var samples = []sample{
	rates,
	customers,
	flags,
	shipping,
	orders,
	formats,
	shipments,
	example,
	invoicing,
	pricing,
	access,
}
