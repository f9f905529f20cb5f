// Keeps about COUNT small objects, as a service's sessions do. Usage: node many_objects.cjs COUNT
class Session {
  constructor(id) {
    this.token = `token-${id}`;
    this.profile = { id, score: id + 0.5 };
    this.visits = [id];
  }
}
const OBJECTS_IN_A_SESSION = 6;
const sessions = new Map();
for (let id = 0; id < process.argv[2] / OBJECTS_IN_A_SESSION; id++) sessions.set(id, new Session(id));
console.log('ready');
setInterval(() => sessions.size, 1e8);
