// Types and blank lines, which compilers drop, set the lines apart from the compiled code's.
interface Row {
  cells: number[];
}

type Table = Row[];

const kept: Table = [];
const note = 'secret words of the source';

const createMemoryHog = (rows: number): void => {
  for (let i = 0; i < rows; i++) kept.push({ cells: new Array(1000).fill(0) });
};

function declared<T>(rows: number, _unused?: T) {
  createMemoryHog(rows);
}

const größe = function (rows: number) {
  createMemoryHog(rows);
};

class Store {
  field = (rows: number) => createMemoryHog(rows);

  method(rows: number): void {
    [rows].forEach((count) => createMemoryHog(count));
  }

  async load(rows: number = Math.abs(1)): Promise<void> {
    await null;
    createMemoryHog(rows);
  }
}

const fetchAll = async (rows: number) => {
  await null;
  createMemoryHog(rows);
};

async function atOnce(rows: number) {
  createMemoryHog(rows);
  await null;
}

function call(callback: () => void, _label: string) {
  callback();
}

function subscribe(table: Table) {
  const onChange = () => table.length + note.length;
  process.on('SIGHUP', onChange);
}

declared(300);
atOnce(300);
größe(300);
new Store().field(300);
new Store().method(300);
call(() => createMemoryHog(300), 'secret argument');
subscribe(Array.from({ length: 300 }, () => ({ cells: new Array(1000).fill(0) })));

Promise.all([new Store().load(300), fetchAll(300)]).then(() => {
  console.log('ready');
  if (process.env.STAY) setInterval(() => {}, 1000);
});
