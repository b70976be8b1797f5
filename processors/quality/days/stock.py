"""Carries each terminal's book stock through its days."""

import numpy as np

from processors.compiled import compiled
from processors.quality.catalogue import OTHER_GOODS
from processors.quality.rows import COUNT, PURCHASE, SCAN, Integers, Rows
from processors.quality.units import THOUSANDTHS


@compiled
def keep_books(
    events: Rows, goods: Rows, bounds: Integers, days: Rows, opening: Rows, product_count: int
) -> tuple[Integers, Integers]:
    """Fills in the days' stock columns, with events laid out as in `summaries`.

    `opening` has BOOK rows for each terminal's first day here, sorted and owned by terminal.
    Returns the BOOK of every day, and a SOLD row for each product sold on each, as flat arrays.
    Products go by their numbers, and rows are owned by their day's index.
    """
    book = np.zeros(product_count, np.int64)
    known_to = np.full(product_count, -1)
    sold_on = np.full(product_count, -1)
    known = np.empty(product_count, np.int64)
    books = np.empty(0, np.int64)
    sold = np.empty(3 * len(events), np.int64)
    known_count = next_opening = books_end = sold_end = 0
    for number in range(len(days)):
        day = days[number]
        if number == 0 or days[number - 1].terminal != day.terminal:
            known_count = 0
        while next_opening < len(opening) and opening[next_opening].owner == day.terminal:
            product = opening[next_opening].product
            book[product], known_to[product] = opening[next_opening].packs, day.terminal
            known[known_count] = product
            known_count += 1
            next_opening += 1

        if books_end + 3 * known_count > len(books):
            larger = np.empty(2 * (books_end + 3 * known_count), np.int64)
            for place in range(books_end):
                larger[place] = books[place]
            books = larger
        for place in range(known_count):
            books[books_end], books[books_end + 1] = known[place], book[known[place]]
            books[books_end + 2] = number
            books_end += 3

        sold_start = sold_end
        for row in range(bounds[number], bounds[number + 1]):
            kind, product, packs = events[row].kind, goods[row].product, goods[row].packs
            if product == OTHER_GOODS:
                continue
            if kind == PURCHASE:
                book[product] += packs
            elif kind == SCAN:
                book[product] -= packs
                if packs > 0 and sold_on[product] != number:
                    sold_on[product] = number
                    sold[sold_end], sold[sold_end + 2] = product, number
                    sold_end += 3
            elif kind == COUNT:
                if known_to[product] == day.terminal:
                    day.count_shortfall += book[product] - packs
                    day.count_difference += abs(book[product] - packs)
                    day.count_base += max(packs, book[product], THOUSANDTHS)
                else:
                    known_to[product], known[known_count] = day.terminal, product
                    known_count += 1
                book[product] = packs
        for place in range(sold_start, sold_end, 3):
            product = sold[place]
            day.negative_products += known_to[product] == day.terminal and book[product] < 0
    return books[:books_end], sold[:sold_end]
