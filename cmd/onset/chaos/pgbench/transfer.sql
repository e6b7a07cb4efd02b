-- pgbench's own transaction. One in twenty is rolled back.
\set account random(1, 10000)
\set teller random(1, 40)
\set delta random(-5000, 5000)
BEGIN;
UPDATE account SET balance = balance + :delta WHERE id = :account;
UPDATE teller SET balance = balance + :delta WHERE id = :teller;
UPDATE branch SET balance = balance + :delta WHERE id = 1 + :teller % 4;
INSERT INTO history (account, delta) VALUES (:account, :delta);
\if random(1, 20) = 1
ROLLBACK;
\else
COMMIT;
\endif
