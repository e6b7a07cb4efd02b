-- A transaction that Onset stores in several commits. The teller's rule must still see the branch.
BEGIN;
SELECT FROM account WHERE id <= 5000 ORDER BY id FOR UPDATE;
UPDATE teller SET balance = balance + 1 WHERE id = 4;
UPDATE account SET balance = balance + 1 WHERE id <= 5000;
UPDATE branch SET balance = balance + 1 WHERE id = 1;
COMMIT;
