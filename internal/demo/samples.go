package demo

var samples = []sample{
	rates,
	customers,
	flags,
	orders,
	formats,
	shipments,
	example,
	invoicing,
	pricing,
	access,
}
