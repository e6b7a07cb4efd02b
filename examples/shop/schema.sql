-- The rows are made up.
CREATE TABLE customers (
    id          integer PRIMARY KEY,
    name        text NOT NULL,
    card_number text,
    blocked     boolean NOT NULL DEFAULT false
);

CREATE TABLE orders (
    id          integer PRIMARY KEY,
    customer_id integer NOT NULL REFERENCES customers,
    status      text NOT NULL DEFAULT 'open'
);

CREATE TABLE order_lines (
    id       integer PRIMARY KEY,
    order_id integer NOT NULL REFERENCES orders,
    product  text NOT NULL,
    price    numeric(10, 2) NOT NULL
);

INSERT INTO customers VALUES (1, 'Example Bakery', '4242424242424242', false), (2, 'Example Garage', NULL, true);
INSERT INTO orders VALUES (1, 1, 'open'), (2, 2, 'open'), (3, 1, 'paid');
INSERT INTO order_lines VALUES (1, 1, 'Flour', 18.50), (2, 1, 'Yeast', 4.20), (3, 2, 'Oil', 31.00), (4, 3, 'Salt', 2.10);
